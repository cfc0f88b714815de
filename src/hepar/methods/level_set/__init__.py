"""A level set in region competition, through ITK."""
