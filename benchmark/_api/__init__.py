"""The public types that plugins are written against. `benchmark` exports their names."""
