"""A baseline: the CifarNet of `sbbs` at every pixel, with no superpixels."""
