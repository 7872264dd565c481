"""The HTTP interface: `POST /score`, `GET /health`, and OpenAPI's description of them."""

from functools import partial
from hmac import compare_digest
from importlib.metadata import version
from ipaddress import ip_address
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, Field, TypeAdapter
from starlette.requests import ClientDisconnect

from cemt.corpus import Hypothesis
from cemt.errors import InputError
from cemt.estimator import Estimator, Result
from cemt.report.marks import definitions
from cemt.server.batching import Batcher
from cemt.server.scoring import MAX_ITEMS, Job, TooLarge, answer_all

MAX_BODY_BYTES = 2_000_000
_EXAMPLE = [{"source": "The shop is closed.", "hypotheses": [{"text": "Das Geschäft ist geöffnet."}]}]
_ERRORS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing or wrong."},
    413: {"description": f"Over {MAX_BODY_BYTES:,} bytes, or {MAX_ITEMS:,} items."},
    422: {"description": "The input cannot be scored. `detail` says why."},
}


class Item(BaseModel):
    """A source with its translations, as a line of cemt's JSON Lines."""

    source: str | None = None
    hypotheses: list[Hypothesis | str] = Field(description="One translation, or several with the best first.")
    key: Any = Field(None, description="Your own id, which is passed on.")


def is_loopback(host: str) -> bool:
    """Return whether a name or address is this machine's own."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def make_app(estimator: Estimator, token: str | None = None) -> FastAPI:
    """Return the application. With a token, `/score` needs it as `Authorization: Bearer TOKEN`."""
    app = FastAPI(
        title="cemt", version=version("cemt"), redoc_url=None, description=" ".join(definitions(estimator))
    )
    batcher = Batcher(partial(answer_all, estimator))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded."""
        return {"status": "ok"}

    body = {
        "required": True,
        "content": {"application/json": {"schema": _items_schema(), "example": _EXAMPLE}},
    }

    @app.post("/score", response_model=list[Result], responses=_ERRORS, openapi_extra={"requestBody": body})
    async def score(
        request: Request,
        all: bool = False,
        source_language: str | None = None,
        target_language: str | None = None,
    ) -> Response:
        """Gives the records of `cemt score`: for each item's first hypothesis, or with `all` for each."""
        _authorise(request, token)
        try:
            answer = await batcher.answer(
                Job.parse(await _body(request), source_language, target_language, all)
            )
        except InputError as error:
            answer = error
        if isinstance(answer, InputError):
            raise HTTPException(413 if isinstance(answer, TooLarge) else 422, str(answer))
        return Response(answer, media_type="application/json")

    _complete_description(app, token is not None)
    return app


def _items_schema() -> dict[str, Any]:
    return {"type": "array", "maxItems": MAX_ITEMS, "items": {"$ref": "#/components/schemas/Item"}}


def _complete_description(app: FastAPI, has_token: bool) -> None:
    """Describe the body and the token, which `/score` reads itself. FastAPI keeps the description."""
    description = app.openapi()
    schemas = TypeAdapter(list[Item]).json_schema(ref_template="#/components/schemas/{model}")["$defs"]
    description["components"]["schemas"] |= schemas
    if has_token:
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["paths"]["/score"]["post"]["security"] = [{"token": []}]


def _authorise(request: Request, token: str | None) -> None:
    """Without a token, a web page must not reach the server through a name of its own for this machine."""
    if token is None:
        if not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "Call this server as localhost, or start it with a token.")
        return
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not compare_digest(given.strip().encode("latin-1"), token.encode()):
        raise HTTPException(
            401, "Send the header `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
        )


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise TooLarge(f"The body passes the limit of {MAX_BODY_BYTES:,} bytes. Send it in parts.")
    except ClientDisconnect:
        raise InputError("The body is cut off.") from None
    return bytes(body)
