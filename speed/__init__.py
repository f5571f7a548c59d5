"""Measurements of time and memory, for `make speed`, `make memory` and `make gpu-check`. Not installed."""
