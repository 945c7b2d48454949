"""The matcher: it scores a caption, and each of its words, against photos."""
