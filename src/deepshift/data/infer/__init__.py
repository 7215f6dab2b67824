"""Tables give the settings that read them, or a `Doubt` with the options."""
