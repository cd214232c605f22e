"""Damages the inputs of each parser at random, and accepts only a document, a skip or a named failure."""
