"""How far a clustering, and each curve's place in it, can be trusted."""
