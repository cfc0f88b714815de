"""Chan and Vese's active contour without edges, through scikit-image."""
