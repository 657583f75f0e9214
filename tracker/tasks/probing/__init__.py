"""Predicting grammemes from vectors: features, classifiers, cross-validation."""
