"""`python -m contrashift` is the `contrashift` command."""

import sys

from contrashift.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
