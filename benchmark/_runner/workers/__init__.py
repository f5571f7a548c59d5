"""Where jobs run: in worker processes on this machine, or through Slurm."""
