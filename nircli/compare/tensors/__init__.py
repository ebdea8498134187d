"""Comparing two tensors: statistics, and the pattern that explains a change."""
