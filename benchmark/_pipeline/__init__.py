"""Train and evaluate. Every command that fits or scores a method comes through here."""
