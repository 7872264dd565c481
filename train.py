"""Train a confidence model. The same as `cemt train`."""

import sys

from cemt.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
