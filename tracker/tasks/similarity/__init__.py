"""Word similarity: how well cosines follow ratings."""
