"""What `unet` and `fcn-crf` share: a 2D network that sees one axial slice at a time."""
