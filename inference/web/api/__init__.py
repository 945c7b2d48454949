"""The base on which each feature declares its own API routes."""
