"""`auto` for menu items: its features, network and distribution."""
