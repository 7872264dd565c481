"""Train a confidence model. The same as `cemt train`."""

import sys

from cemt.__main__ import run

if __name__ == "__main__":
    run(["train", *sys.argv[1:]])
