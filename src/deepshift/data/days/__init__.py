"""Shifts, trading days, their status, and the Panel."""
