"""Training, and the models that need torch. Nothing outside this package imports torch."""
