"""Load tests of this server and its peers."""
