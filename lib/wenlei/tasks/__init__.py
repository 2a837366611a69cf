"""One module per command: read, call transforms, write."""
