"""The `basil` command: parses, calls, prints."""
