"""Rewriting a model for a chip, so that its vendor's tools take it with their defaults."""
