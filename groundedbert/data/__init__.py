"""Readers for labelled text and captioned photos."""
