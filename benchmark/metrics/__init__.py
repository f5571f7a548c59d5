"""The built-in metrics, a module for each family. They are registered as a user's are."""
