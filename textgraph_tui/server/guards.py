"""What a request must pass before it reaches the model: the token, the limits and the schema."""

import asyncio
import codecs
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ValidationError

from textgraph_tui.utils.display import one_line

BodyT = TypeVar("BodyT", bound=BaseModel)
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]

SECONDS_FOR_BODY = 10
_SECONDS_TO_DISCARD = 2
_ERRORS_SHOWN = 3


def requires_token(token: str) -> Callable[..., Awaitable[None]]:
    """A dependency that answers 401 to a request without the token, and says so in OpenAPI."""

    async def check(given: _Credentials) -> None:
        # Starlette decodes a header as Latin-1, so this gives back its bytes.
        sent = given.credentials.strip().encode("latin-1") if given else b""
        if not secrets.compare_digest(sent, token.encode()):
            raise HTTPException(
                HTTPStatus.UNAUTHORIZED,
                "The token is missing or wrong. Send the header Authorization: Bearer TOKEN.",
                {"WWW-Authenticate": "Bearer"},
            )

    return check


async def parse_body(request: Request, schema: type[BodyT], most_bytes: int) -> BodyT:
    """Read a JSON body, whatever its content type says. Errors never quote its texts."""
    content = await _read(request, most_bytes)
    try:
        return schema.model_validate_json(content.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        problems = error.errors(include_input=False, include_url=False)[:_ERRORS_SHOWN]
        causes = (
            f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in problems
        )
        status = HTTPStatus(400 if problems[0]["type"] == "json_invalid" else 422)
        raise HTTPException(status, "; ".join(one_line(each, 200) for each in causes)) from None


def too_large(what: str, remedy: str) -> HTTPException:
    return HTTPException(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"{what}, which is the limit. {remedy}"
    )


async def _read(request: Request, most_bytes: int) -> bytes:
    declared, content = int(request.headers.get("content-length", 0)), bytearray()
    chunks = request.stream()
    try:
        async with asyncio.timeout(SECONDS_FOR_BODY):
            while max(declared, len(content)) <= most_bytes:
                if not (chunk := await anext(chunks, b"")):
                    return bytes(content)
                content += chunk
    except TimeoutError:
        raise HTTPException(
            HTTPStatus.REQUEST_TIMEOUT,
            f"The body did not arrive within {SECONDS_FOR_BODY} seconds.",
            {"Connection": "close"},
        ) from None
    # Many clients read no answer until they have sent everything, and would see only a reset.
    if "expect" not in request.headers:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_DISCARD):
                async for _ in chunks:
                    pass
    raise too_large(f"The body has over {most_bytes:,} bytes", "Send fewer or shorter texts.")
