"""A reader for each form of data. Each gives `Contents`, and `opening.py` picks the reader."""
