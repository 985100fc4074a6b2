"""Views: the features on which smoothed curves are compared."""
