"""Adding a checkpoint: the form that the admin and the API share, and the API's routes."""
