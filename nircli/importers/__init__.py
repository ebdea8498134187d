"""What each importer does with a file, worked out without the framework."""
