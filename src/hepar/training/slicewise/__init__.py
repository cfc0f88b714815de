"""What the trainings of `unet` and `fcn-crf` share."""
