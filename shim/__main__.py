"""`python -m shim`."""

import sys

from .entry.commands import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
