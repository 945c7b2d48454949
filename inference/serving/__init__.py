"""The models that the web process has in memory."""
