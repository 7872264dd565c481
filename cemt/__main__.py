"""The `cemt` program, which is also `python -m cemt`."""

import gc

from cemt.interrupt import stop_at_ctrl_c
from cemt.process import tune_process


def run(arguments: list[str] | None = None) -> None:
    """Run a command. Ctrl-C is handled first, so that it also ends the imports cleanly."""
    tune_process()
    stop_at_ctrl_c()
    from cemt.cli import main

    try:
        main(arguments)
    finally:
        gc.freeze()  # Or the interpreter's exit would search every library's objects for garbage.


if __name__ == "__main__":
    run()
