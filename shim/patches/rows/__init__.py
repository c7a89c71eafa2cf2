"""Patches that make features in any container collate as dicts of lists do."""
