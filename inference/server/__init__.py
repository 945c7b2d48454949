"""What stands before Django in the server: it reads requests without a thread, and refuses what is too much."""
