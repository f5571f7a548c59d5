"""The command line: it only parses and prints."""
