"""Training the pixel-based CNN on random patches."""
