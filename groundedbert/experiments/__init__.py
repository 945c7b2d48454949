"""Measuring what grounding adds: a grid of fine-tuning runs, and probes of the representations."""
