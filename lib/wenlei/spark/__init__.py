"""The Spark engine: its session, its DataFrames of rows and terms, and its rounds."""
