"""Training: datasets and runs for any method, and a package for each. Networks need PyTorch."""
