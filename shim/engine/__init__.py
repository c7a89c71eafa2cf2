"""Selects, installs, enables and counts the patches. It contains no fix for any bug."""
