"""Programs that time calls from inside a process, where loading is not to be counted."""
