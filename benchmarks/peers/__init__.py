"""The servers that ours is compared with. Each takes our request format and runs the same encoder."""
