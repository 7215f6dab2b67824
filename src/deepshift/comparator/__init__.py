"""The models to compare ours with."""
