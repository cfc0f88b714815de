"""What the model-based methods share: the seed, and the scene in which they move it."""
