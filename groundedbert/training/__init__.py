"""Grounding and fine-tuning. Serving imports nothing from here."""
