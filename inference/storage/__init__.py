"""The file storage, locks among processes, and recognising when the disk, database or storage fails."""
