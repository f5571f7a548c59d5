"""Finding, loading and identifying plugins: methods, conditions, scenarios and metrics."""
