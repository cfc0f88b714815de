"""Training the network of `fcn-crf`."""
