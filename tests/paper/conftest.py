from made_up import export, report, runs, shipped_from  # noqa: F401
