"""The stored model: its format, its versions, and scoring without Spark."""
