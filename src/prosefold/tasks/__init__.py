"""Models as users hold them: text in, typed results out."""
