"""Xylo: Rockpool's steps from a file to the chip, and the chip's integer arithmetic."""
