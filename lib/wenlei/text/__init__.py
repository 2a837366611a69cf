"""Text to terms: arrays in, arrays out, no Spark."""
