"""The built-in ways to spoil training rows. Raise a module's `VERSION` when its values change."""
