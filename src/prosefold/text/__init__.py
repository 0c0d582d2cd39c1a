"""Words with their spans, sentences, vocabularies, and joining words back into prose."""
