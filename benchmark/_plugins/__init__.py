"""Finding, loading and identifying methods."""
