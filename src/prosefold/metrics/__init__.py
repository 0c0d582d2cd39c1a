"""Scores of texts, and how sure they are."""
