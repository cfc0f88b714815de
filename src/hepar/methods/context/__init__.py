"""Auto-context: boosted trees on appearance and on their own last map, then a random walk."""
