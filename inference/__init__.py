"""The Django app: pages, REST, admin, the checkpoint registry and the commands."""
