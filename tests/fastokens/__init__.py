"""Tests the shim together with fastokens, against fastokens alone."""
