"""Turning what an admin uploads into a checked checkpoint. Nothing in an upload is trusted."""
