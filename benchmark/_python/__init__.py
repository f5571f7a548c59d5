"""The harness from Python: running a grid, finished runs, and a method as a scikit-learn classifier."""
