"""The report's figures, by subject. They are drawn at their printed size."""
