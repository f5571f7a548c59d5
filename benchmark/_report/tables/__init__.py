"""The default report's items that take more than a spec can say."""
