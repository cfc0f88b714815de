"""Training. Everything here but `dataset` and `options` needs the `train` extra."""
