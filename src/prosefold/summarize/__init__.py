"""Documents in, summaries out."""
