"""What a run hands to its user: assignments, scores and the result file."""
