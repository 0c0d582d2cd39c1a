"""Topics in, essays out."""
