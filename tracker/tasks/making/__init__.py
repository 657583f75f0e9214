"""Runs that make a model: training one, deriving it from another, or encoding words."""
