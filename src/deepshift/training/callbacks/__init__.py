"""What a `NetworkModule` adds to its Trainer, and what a command adds besides."""
