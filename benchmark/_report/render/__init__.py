"""Tables and figures in each output format. Every renderer escapes all text for its own format."""
