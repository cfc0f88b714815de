"""A baseline: a 2D U-Net on axial slices."""
