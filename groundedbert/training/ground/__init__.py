"""Grounding. The methods share the data, the feature cache and the loop, and differ in model and loss."""
