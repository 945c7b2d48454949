"""A checkpoint's folder: its config, its model card, and the encoders that it names on the Hugging Face hub."""
