"""The classifiers' pages and API routes."""
