"""Decisions from predictions: staff from sales, price from demand."""
