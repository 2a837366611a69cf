"""One module for each command. Its `perform` takes a `Run` and returns the run record."""
