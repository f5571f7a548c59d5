"""The built-in ways to spoil test rows. Raise a module's `VERSION` when its values change."""
