"""Runs that make a model: training one, or deriving it from another."""
