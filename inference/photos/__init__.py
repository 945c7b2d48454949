"""Captions against photos. Photos are only ever in memory, and are handled outside the server's process."""
