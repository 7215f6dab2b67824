"""Many models backtested on the same rows, and the restaurant study's protocol."""
