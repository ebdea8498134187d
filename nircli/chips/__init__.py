"""Chips: the description of each, what its vendor's tools make of a model, and its integers."""
