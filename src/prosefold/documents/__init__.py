"""Files to documents: blocks of text with their kind and page. One file a format."""
