"""From what a person typed to token ids."""
