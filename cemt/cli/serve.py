"""`cemt serve`."""

from importlib.util import find_spec
from typing import Annotated

from typer import Option

from cemt.cli import options
from cemt.errors import InputError


def serve(
    model: options.ModelFolder,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Any but this machine's loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[
        str | None,
        Option(
            metavar="SECRET",
            envvar="CEMT_TOKEN",
            help="What clients must send as `Authorization: Bearer SECRET`.",
        ),
    ] = None,
    source_language: options.SourceLanguage = None,
    target_language: options.TargetLanguage = None,
    ignore: options.Ignore = None,
    head: options.Head = None,
    device: options.Device = "auto",
    plugins: options.Plugins = None,
) -> None:
    """Score over HTTP: POST /score takes a JSON list of JSON Lines objects, and returns their records."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("Serving needs FastAPI and uvicorn. Install them with: pip install 'cemt[serve]'")
    from cemt.server.app import is_loopback, make_app
    from cemt.server.running import listen, run
    from cemt.server.scoring import warm_up

    token = (token or "").strip() or None
    if not (token or is_loopback(host)):
        raise InputError(
            f"Other machines can reach {host!r}, so it needs a token. Set CEMT_TOKEN to a long secret."
        )
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    warm_up(estimator)
    with listen(host, port) as listener:
        run(make_app(estimator, token), listener)
