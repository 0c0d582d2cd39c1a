"""Text to ids and padded batches, and ids to words."""
