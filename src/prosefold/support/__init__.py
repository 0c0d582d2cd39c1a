"""What every part needs: errors, limits, safe writing, locks and workers."""
