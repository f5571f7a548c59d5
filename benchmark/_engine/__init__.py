"""The training loop of neural methods. `fast` traces it; docs/speed.md explains the paths."""
