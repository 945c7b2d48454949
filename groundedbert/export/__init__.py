"""Writing a classifier as a folder that other libraries run without GroundedBERT."""
