"""The Python state that a method's code can reach: finding it, comparing it and putting it back."""
