"""Word vectors: reading formats, the model store, deriving, training."""
