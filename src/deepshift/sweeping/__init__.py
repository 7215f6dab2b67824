"""Searching for settings: Optuna picks trials, and any number of workers train them in groups."""
