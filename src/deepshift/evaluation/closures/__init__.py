"""The chance that a series will be shut on a coming day, from earlier days that were like it."""
