"""The package's version. It is written here, since a checkout that is not installed has no metadata."""

VERSION = "0.1.0"
