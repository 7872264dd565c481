"""The `cemt` program, which is also `python -m cemt`."""

import gc

from cemt.interrupt import stop_at_ctrl_c

_OBJECTS_PER_COLLECTION = (
    100_000  # Python's default of 700 or 2,000 spends much of the imports on collecting.
)


def run(arguments: list[str] | None = None) -> None:
    """Run a command. Ctrl-C is handled first, so that it also ends the imports cleanly."""
    stop_at_ctrl_c()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    from cemt.cli import main

    try:
        main(arguments)
    finally:
        gc.freeze()  # Or the interpreter's exit would search every library's objects for garbage.


if __name__ == "__main__":
    run()
