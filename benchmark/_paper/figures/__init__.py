"""The paper's own kinds of figure."""
