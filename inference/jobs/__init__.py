"""Work that is too slow for a request, and the worker process that does it."""
