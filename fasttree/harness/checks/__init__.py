"""Signs in the data that the scores will be too good."""
