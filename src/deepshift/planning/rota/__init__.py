"""From forecast sales to the people needed, their turns and their cost."""
