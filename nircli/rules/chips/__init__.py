"""Checking a model against a target, which is a chip or a framework."""
