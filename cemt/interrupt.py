"""Handling Ctrl-C: the process removes its unfinished files and ends at once.

A KeyboardInterrupt would wait for kernels and threads to finish, and libraries catch it or print it.
"""

import ctypes
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

_SHOW_CURSOR = b"\x1b[?25h\n"  # A progress bar hides it.
_unfinished: list[Path] = []
ctrl_c_callbacks: list[Callable[[], object]] = []  # called on Ctrl-C, from another thread


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Yield the path, and delete the file or folder there at the end of the block or on Ctrl-C."""
    _unfinished.append(path)
    try:
        yield path
    finally:
        remove(path)
        _unfinished.remove(path)


def remove(path: Path) -> None:
    """Delete a file or a folder, ignoring errors."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def stop_at_ctrl_c() -> None:
    """Install the handling of Ctrl-C. Call it from the program's main thread.

    Python runs a signal handler only after a running kernel has returned, so a thread watches for the signal.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end)
    watcher = Thread(target=_watch, args=[read_end], daemon=True)
    watcher.start()
    signal.signal(signal.SIGINT, lambda *_: watcher.join())
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_restore_default)


def _restore_default() -> None:
    ctypes.pythonapi.PyOS_setsig(signal.SIGINT, None)  # `signal.signal` works on the main thread alone.


def _watch(signals: int) -> None:
    """Wait for SIGINT on the pipe `signals`, then clean up and end the process."""
    while os.read(signals, 1)[0] != signal.SIGINT:
        pass
    _restore_default()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    for callback in ctrl_c_callbacks:
        with suppress(OSError):
            callback()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Hide other threads' errors about the deleted files.
    for path in _unfinished[::-1]:
        remove(path)
    signal.raise_signal(signal.SIGINT)  # Ending by the signal also stops a loop in the shell.
