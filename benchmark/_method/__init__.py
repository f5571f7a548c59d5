"""What a method is made of. `benchmark` exports the public names."""
