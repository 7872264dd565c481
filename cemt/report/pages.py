"""Self-contained pages, from the templates beside this file."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cemt.console import printable
from cemt.report import cells

_TEMPLATES = Environment(
    loader=PackageLoader("cemt.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _digest(script: str) -> str:
    """Return the hash by which a page's content security policy allows this script, and no other."""
    return "sha256-" + b64encode(sha256(_TEMPLATES.get_template(script).render().encode()).digest()).decode()


_TEMPLATES.globals |= {"cells": cells, "digest": _digest}
_TEMPLATES.filters["from_svg_tag"] = lambda svg: svg[svg.index(b"<svg") :].decode()


def stream(template: str, **values: Any) -> Iterator[bytes]:
    """Render a template piece by piece, so that a long page is never all in memory."""
    for part in _TEMPLATES.get_template(f"{template}.html").generate(values):
        yield printable(part).encode(errors="replace")


def render(template: str, **values: Any) -> bytes:
    """Render a template as a whole page."""
    return b"".join(stream(template, **values))
