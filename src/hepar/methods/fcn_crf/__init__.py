"""A baseline: a 2D fully convolutional network, then a conditional random field."""
