"""What runs a torch network for a `Summarizer` or a `Writer`."""
