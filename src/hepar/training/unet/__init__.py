"""Training the 2D U-Net."""
