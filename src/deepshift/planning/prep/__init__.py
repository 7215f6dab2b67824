"""From forecast units of menu items to how many to make."""
