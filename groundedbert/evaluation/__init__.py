"""Scores for classifiers and for grounding."""
