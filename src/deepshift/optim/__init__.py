"""Optimisers that treat each member as a model of its own."""
