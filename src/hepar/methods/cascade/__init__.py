"""The default method: a coarse network finds the liver, and a fine one outlines it."""
