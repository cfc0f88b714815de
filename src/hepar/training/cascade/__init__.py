"""Training the two networks of `cascade`."""
