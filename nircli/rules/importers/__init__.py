"""What a framework's importer will do with a file, worked out without the framework."""
