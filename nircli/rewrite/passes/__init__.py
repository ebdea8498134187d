"""Rewrites of a whole model, each a list of passes."""
