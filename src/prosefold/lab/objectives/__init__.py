"""The losses, written to read like the papers' equations."""
