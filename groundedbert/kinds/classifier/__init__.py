"""The classifier: it gives a text, or a pair of texts, one of its task's labels."""
