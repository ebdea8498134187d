"""Deciding by algebra whether two circuits compute the same.

`normal_form` takes out how a model is written. `correspondence` lays two forms side by side,
`ordering` looks for the order of the neurons, and `differences` verifies every number under it.
"""
