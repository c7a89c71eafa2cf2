"""Programs that never import the shim. `runner` compares their output with and without it."""
