"""From texts to term counts, and from counts to weighted vectors."""
