"""The ASGI application: its routes, the checks of a request, and the texts of its rows."""

import asyncio
import codecs
import json
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial, wraps
from http import HTTPStatus
from importlib.metadata import version
from typing import Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from textgraph_tui.analysis.inspection import explain_text
from textgraph_tui.config.prediction import AbstentionSettings, ServerSettings
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.in_memory import documents_to_predict
from textgraph_tui.errors import InputError
from textgraph_tui.events import silent
from textgraph_tui.server.batcher import Batcher
from textgraph_tui.server.schemas import (
    ExplainBody,
    Health,
    JsonRow,
    PredictBody,
    PredictResponse,
    Problem,
)
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.utils.display import listing, one_line

Handler = Callable[[Request], Awaitable[Any]]

# A long request goes through the model in pieces, so that short ones pass in between.
_TEXTS_AT_ONCE = 64
_log = logging.getLogger(__name__)

BodyT = TypeVar("BodyT", bound=BaseModel)
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]

SECONDS_FOR_BODY = 10
_SECONDS_TO_DISCARD = 2
_ERRORS_SHOWN = 3


def build_app(
    model: FittedModel,
    settings: ServerSettings,
    abstention: AbstentionSettings | None,
    top: int,
    token: str | None,
) -> FastAPI:
    """Make the FastAPI application. `create_app` describes the arguments."""
    batcher, usual = Batcher(model), abstention or AbstentionSettings()
    model.abstention(usual)  # a rule that cannot be kept is refused now
    trained = model.pipeline.reading
    model.infer([""])  # what is computed on first use must not delay the first request

    async def predict(request: Request) -> Any:
        """Label texts. Each prediction is what `textgraph predict --json` prints."""
        body = await parse_body(request, PredictBody, settings.max_body_bytes)
        if body.size > settings.max_texts:
            raise too_large(f"There are over {settings.max_texts:,} texts", "Split the request.")
        rule = model.abstention(body.abstention.over(usual))
        ids = body.ids or list(map(str, range(body.size)))
        if body.rows is None:
            texts, warnings = with_features(body.texts or [], body.features, trained)
        else:
            texts, warnings = texts_of_rows(body.rows, trained)
        listed = top if body.top is None else body.top
        predictions: list[dict[str, Any]] = []
        for start in range(0, len(ids), _TEXTS_AT_ONCE):
            if start and await request.is_disconnected():
                raise ClientDisconnect
            piece = slice(start, start + _TEXTS_AT_ONCE)
            inference = await batcher.infer(texts[piece])
            predictions += (
                each.to_dict() for each in inference.predictions(ids[piece], rule, listed).rows()
            )
        return {"predictions": predictions} | ({"warnings": warnings} if warnings else {})

    async def explain(request: Request) -> Any:
        """Show what each word adds to a text's label, as `textgraph explain --json` does."""
        body = await parse_body(request, ExplainBody, settings.max_body_bytes)
        texts = body.texts if body.rows is None else texts_of_rows(body.rows, trained)[0]
        inspections = [
            await batcher.call(partial(explain_text, model, text, body.against, body.label))
            for text in ([body.text or ""] if texts is None else texts)
        ]
        explanations = [each.to_dict() for each in inspections]
        return explanations[0] if texts is None else {"explanations": explanations}

    async def health() -> Health:
        """Say that the service is up, and state its limits. It needs no token."""
        return Health(
            status="ok",
            model=model.request.model,
            max_body_bytes=settings.max_body_bytes,
            max_texts=settings.max_texts,
        )

    app = FastAPIOffline(title="textgraph", version=version("textgraph"), redoc_url=None)
    _post(app, predict, token, PredictBody, PredictResponse)
    _post(app, explain, token, ExplainBody, dict[str, Any])
    app.get("/health")(health)
    return app


def _post(
    app: FastAPI, handler: Handler, token: str | None, body: type[BaseModel], answer: Any
) -> None:
    """Add a route whose handler reads the body itself, within the limits of size and time."""

    @wraps(handler)
    async def endpoint(request: Request) -> Response:
        try:
            return Response(json.dumps(await handler(request)), media_type="application/json")
        except HTTPException:
            raise
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except ClientDisconnect:
            return Response(status_code=HTTPStatus.BAD_REQUEST)
        except Exception as error:
            # Its message or its traceback could quote a text.
            _log.error("%s failed with %s.", request.url.path, type(error).__name__)
            raise HTTPException(HTTPStatus.INTERNAL_SERVER_ERROR, "The model failed.") from None

    content = {"application/json": {"schema": body.model_json_schema()}}
    app.post(
        f"/{handler.__name__}",
        dependencies=[Depends(requires_token(token))] if token else [],
        response_model=answer,
        responses={"4XX": {"model": Problem}},
        openapi_extra={"requestBody": {"required": True, "content": content}},
    )(endpoint)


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


def texts_of_rows(rows: list[JsonRow], trained: ReadSettings) -> tuple[list[str], list[str]]:
    """Each row's text, read as a file's row is, and a warning for each column that none has."""
    text_columns = trained.text_column or ("text",)
    names = (*text_columns, *trained.feature_column)
    cells = [{canonical(name): cell for name, cell in row.items()} for row in rows]
    for number, row in enumerate(cells):
        if row.keys().isdisjoint(map(canonical, text_columns)):
            raise InputError(
                f"JsonRow {number} has no text. Give {listing(text_columns)}, which the model was "
                'trained on, or give plain "texts".'
            )
    table = [{name: row.get(canonical(name)) for name in names} for row in cells]
    reading = ReadSettings(text_columns, id_column="")
    texts = [each.text for each in documents_to_predict(table, trained, reading, silent)]
    return texts, _missing(names, rows, "each row") if rows else []


def with_features(
    texts: list[str], rows: list[JsonRow] | None, trained: ReadSettings
) -> tuple[list[str], list[str]]:
    """The texts with their feature tokens, and a warning for each feature that none of them has."""
    if not (names := trained.feature_column):
        return texts, []
    rows = rows or [{}] * len(texts)
    documents = (
        Document("", text).with_columns({name: cell_text(cell) for name, cell in row.items()})
        for text, row in zip(texts, rows, strict=True)
    )
    texts = [each.with_features(names).text for each in documents]
    return texts, _missing(names, rows, '"features"')


def _missing(names: tuple[str, ...], rows: list[JsonRow], place: str) -> list[str]:
    given = {canonical(name) for row in rows for name in row}
    lacking = [name for name in names if canonical(name) not in given]
    return [f"The model also uses {name}. Give it in {place}." for name in lacking]
