"""The labelling page. The serving process imports no torch: two workers do all that takes time."""
