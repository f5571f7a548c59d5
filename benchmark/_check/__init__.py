"""The conformance check, for any method."""
