"""The one training engine. docs/speed.md explains its three paths."""
