"""Listening, until Ctrl-C or SIGTERM. Requests under way are answered first."""

import signal
import socket

import uvicorn
from fastapi import FastAPI

from cemt.console import say
from cemt.errors import InputError

_MAX_CONNECTIONS = 512  # More get the status 503.
_SECONDS_TO_FINISH = 30


def listen(host: str, port: int) -> socket.socket:
    """Open the server's socket. The port 0 takes any free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer would wait 40 ms
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve the application. Nothing of a request is logged."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    signal.set_wakeup_fd(-1)  # Otherwise cemt's own handling of Ctrl-C would end the process at once.
    for number in signal.SIGINT, signal.SIGTERM:  # uvicorn raises the signal again once it has stopped.
        signal.signal(number, server.handle_exit)
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    say(f"Listening on {address}, and {address}/docs describes the interface. Ctrl-C stops.")
    server.run([listener])
