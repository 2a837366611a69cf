"""What the commands share: the request, the choice of engine, and opening what they name."""
