"""The steps of every job, each written once against the interface in `engine`."""
