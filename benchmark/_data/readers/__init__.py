"""Readers of file formats. Each checks sizes before it allocates, and none unpickles."""

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
