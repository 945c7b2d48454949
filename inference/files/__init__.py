"""Scoring a visitor's file on the worker."""
