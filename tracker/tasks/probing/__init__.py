"""Probing: how well a classifier predicts words' labels from their vectors."""
