"""One module for each habit of an importer: how it reads, what it predicts, and its repair."""
