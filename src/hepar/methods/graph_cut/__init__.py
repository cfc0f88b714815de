"""Boykov and Jolly's graph cut, through SciPy's maximum flow."""
