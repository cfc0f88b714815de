"""The superpixel-based, boundary-sensitive CNN."""
