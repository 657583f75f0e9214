"""Word vectors from the layers of a transformer. Only this folder needs the `encoders` extra."""
