from made_up import export, report, runs, runs_in, shipped_from  # noqa: F401
