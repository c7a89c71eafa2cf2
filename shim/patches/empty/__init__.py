"""Patches for empty texts, empty rows and empty batches."""
