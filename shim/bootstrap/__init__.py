"""Activates the shim at interpreter start-up and in worker processes."""
