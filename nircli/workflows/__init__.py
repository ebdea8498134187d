"""What models do: one run, two side by side, and whether two compute the same."""
