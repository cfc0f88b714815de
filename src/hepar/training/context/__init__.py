"""Training the auto-context method. It needs the `methods` extra, and no PyTorch."""
