"""Deciding by algebra whether two models compute the same.

`normal_form` removes the ways in which one model can be written. `correspondence` puts two forms
side by side, `ordering` looks for the order of the neurons, and `verifying` compares every number
under that order. `differences` and `neutral` say what was found.
"""
