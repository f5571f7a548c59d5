"""One fitted model outside the benchmark grid: in a file, or as a scikit-learn classifier."""
