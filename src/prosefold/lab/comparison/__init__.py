"""Many systems to one table and report."""
