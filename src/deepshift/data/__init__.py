"""From the files people have to a Panel."""
