"""The ASGI application: POST /predict, POST /explain, GET /health and OpenAPI."""

import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from textgraph_tui.analysis.inspection import explain_text
from textgraph_tui.config.prediction import AbstentionSettings, ServerSettings
from textgraph_tui.errors import InputError
from textgraph_tui.server.batcher import Batcher
from textgraph_tui.server.guards import parse_body, requires_token, too_large
from textgraph_tui.server.rows import texts_of_rows, with_features
from textgraph_tui.server.schemas import (
    ExplainRequest,
    Health,
    PredictRequest,
    PredictResponse,
    Problem,
)
from textgraph_tui.training.fitted import FittedModel

Handler = Callable[[Request], Awaitable[Any]]

# A long request goes through the model in pieces, so that short ones pass in between.
_TEXTS_AT_ONCE = 64
_log = logging.getLogger(__name__)


def build_app(
    model: FittedModel,
    settings: ServerSettings,
    abstention: AbstentionSettings | None,
    top: int,
    token: str | None,
) -> FastAPI:
    """See `textgraph_tui.create_app`."""
    batcher, usual_rule = Batcher(model), model.abstention(abstention)
    trained = model.pipeline.reading
    model.infer([""])  # what is computed on first use must not delay the first request

    async def predict(request: Request) -> Any:
        """Label texts. Each prediction is what `textgraph predict --json` prints."""
        body = await parse_body(request, PredictRequest, settings.max_body_bytes)
        if body.size > settings.max_texts:
            raise too_large(f"There are over {settings.max_texts:,} texts", "Split the request.")
        rule = model.abstention(asked) if (asked := body.abstention) else usual_rule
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
                each.to_dict() for each in inference.predictions(ids[piece], rule, listed)
            )
        return {"predictions": predictions} | ({"warnings": warnings} if warnings else {})

    async def explain(request: Request) -> Any:
        """Show what each word adds to a text's label, as `textgraph explain --json` does."""
        body = await parse_body(request, ExplainRequest, settings.max_body_bytes)
        texts = body.texts if body.rows is None else texts_of_rows(body.rows, trained)[0]
        explanations = [
            await batcher.call(partial(explain_text, model, text, body.against, body.label))
            for text in ([body.text or ""] if texts is None else texts)
        ]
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
    _post(app, predict, token, PredictRequest, PredictResponse)
    _post(app, explain, token, ExplainRequest, dict[str, Any])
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
