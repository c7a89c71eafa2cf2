"""Fast paths: patches that return the same result as unpatched transformers in less time."""
