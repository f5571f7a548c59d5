"""Measurements of time and memory, for `make speed` and `make gpu-check`. Not installed."""
