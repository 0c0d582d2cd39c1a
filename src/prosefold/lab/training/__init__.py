"""The one training loop, with its stages, budgets and checkpoints."""
