"""The variables of a MAT, NPZ or HDF5 file. `parts` gives them their roles."""
