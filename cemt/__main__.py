"""The `cemt` program, which is also `python -m cemt`."""

from cemt.interrupt import stop_at_ctrl_c


def run(arguments: list[str] | None = None) -> None:
    """Run a command. Ctrl-C is handled first, so that it also ends the imports cleanly."""
    stop_at_ctrl_c()
    from cemt.cli import main

    main(arguments)


if __name__ == "__main__":
    run()
