"""Patches for the columns that `pad` does not pad, and for overrides that it cannot call."""
