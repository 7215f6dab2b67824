"""The package's version, apart from `__init__`, which names every command."""

__version__ = "0.1.0"
