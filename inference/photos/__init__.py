"""The page and the route that score a caption against photos."""
