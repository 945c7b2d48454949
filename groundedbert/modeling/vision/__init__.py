"""The frozen models that turn a photo into regions: a vision Transformer, or an object detector."""
