"""Weights, clustering, classifiers and metrics on sparse matrices; no Spark."""
