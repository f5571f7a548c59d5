"""The paper's tables, by subject."""
