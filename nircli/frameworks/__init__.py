"""What each framework computes and what its importer takes, as data."""
