"""Examples to ids, and ids to batches."""
