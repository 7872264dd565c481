"""Self-contained pages, from the templates beside this file."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cemt.console import printable
from cemt.report import cells
from cemt.report.plots import KINDS

_TEMPLATES = Environment(
    loader=PackageLoader("cemt.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"cells": cells, "kinds": KINDS}
_TEMPLATES.filters["from_svg_tag"] = lambda svg: svg[svg.index(b"<svg") :].decode()


def render(template: str, **values: Any) -> bytes:
    return printable(_TEMPLATES.get_template(f"{template}.html").render(values)).encode(errors="replace")
