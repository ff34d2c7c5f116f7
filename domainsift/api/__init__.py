"""The public functions: they take what users bring, and join the layers."""
