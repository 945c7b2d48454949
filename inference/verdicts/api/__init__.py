"""The classifiers' routes, in our own format and in those of Hugging Face and Text Embeddings Inference."""
