"""The ways to pair the nodes of two models, one for each `--by`."""
