"""What a model means: one flat graph of resolved nodes, and the signals in it."""
