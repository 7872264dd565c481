"""Ctrl-C: the process removes what is unfinished, and ends at once.

A KeyboardInterrupt would wait for kernels and threads, and libraries catch it or print it.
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
last_acts: list[Callable[[], object]] = []  # called on Ctrl-C, from another thread


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """A file or folder here goes at the end of the block, or on Ctrl-C."""
    _unfinished.append(path)
    try:
        yield path
    finally:
        remove(path)
        _unfinished.remove(path)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it can be."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def stop_at_ctrl_c() -> None:
    """For a program's main thread. Python's handlers wait for a kernel to return, so a thread watches."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    watcher = Thread(target=_watch, args=[signals], daemon=True)
    watcher.start()
    signal.signal(signal.SIGINT, lambda *_: watcher.join())
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_restore_default)


def _restore_default() -> None:
    ctypes.pythonapi.PyOS_setsig(signal.SIGINT, None)  # `signal.signal` works on the main thread alone.


def _watch(signals: int) -> None:
    while os.read(signals, 1)[0] != signal.SIGINT:
        pass
    _restore_default()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    for act in last_acts:
        with suppress(OSError):
            act()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Other threads are about to miss their files.
    for path in _unfinished[::-1]:
        remove(path)
    signal.raise_signal(signal.SIGINT)  # To die of it stops a shell's loop too.
