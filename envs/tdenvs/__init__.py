"""The worlds and their rules. Importing this package registers the environments."""
