"""Tracing and compiling a step, apart from the plain training loop."""
