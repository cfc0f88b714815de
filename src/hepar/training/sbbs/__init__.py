"""Training the SBBS-CNN, as published or on supervoxels."""
