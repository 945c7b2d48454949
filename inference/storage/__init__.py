"""What the site stands on: the file storage, locks, and the ways in which those fail."""
