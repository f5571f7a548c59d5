"""The results folder: plain files that appear whole or not at all."""
