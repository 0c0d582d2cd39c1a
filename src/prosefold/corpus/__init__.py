"""Users' files to examples."""
