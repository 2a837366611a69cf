"""Plain text: decoding it, taking it out of HTML, normalising it and masking private details."""
