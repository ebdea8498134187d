"""The rules of `nir check`, by what they look at."""
