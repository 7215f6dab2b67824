"""Weekly demand for competing offers: reading, features, stacks and price elasticity."""
