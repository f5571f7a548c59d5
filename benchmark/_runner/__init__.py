"""Plans a grid of runs and dispatches it to workers."""
