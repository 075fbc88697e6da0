"""Serving a model over HTTP, from Python or from `textgraph serve`."""

import gc
import ipaddress
import signal
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from textgraph_tui.api.inputs import StrPath, as_model
from textgraph_tui.config.prediction import AbstentionSettings, ServerSettings
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, warn_of_notices
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.utils.optional_imports import optional

if TYPE_CHECKING:
    from fastapi import FastAPI

_SECONDS_TO_FINISH = 30
_PACKAGES = "fastapi-offline 'uvicorn[standard]'"
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


def create_app(
    model: FittedModel | StrPath,
    settings: ServerSettings | None = None,
    *,
    abstention: AbstentionSettings | None = None,
    top: int = 0,
    token: str | None = None,
) -> "FastAPI":
    """Make the ASGI application, to mount in another or to run with a server of your own.

    Args:
        model: A fitted model, or what `load` takes.
        settings: The limits on a request. The host, its names and the port are not used.
        abstention: When to give no label, unless a request says otherwise.
        top: How many of the most probable classes to list, unless a request says otherwise.
        token: If given, requests must bear it in an `Authorization: Bearer` header.
    """
    optional("fastapi_offline", "Serving", _PACKAGES)
    from textgraph_tui.server.app import build_app

    if token is not None and not token.strip():
        raise InputError("The token is empty. Give a secret, or none.")
    secret = token and token.strip()
    return build_app(as_model(model), settings or ServerSettings(), abstention, top, secret)


def serve(
    model: FittedModel | StrPath,
    settings: ServerSettings | None = None,
    *,
    abstention: AbstentionSettings | None = None,
    top: int = 0,
    token: str | None = None,
    report: Listener = warn_of_notices,
    on_ready: Callable[[str], None] = lambda url: None,
) -> None:
    """Serve a model until SIGTERM or Ctrl-C, and then finish the requests in hand.

    Args:
        settings: The address to listen on, and the limits on a request.
        report: Called with each warning.
        on_ready: Called with the service's URL, once it accepts connections.

    The other arguments are those of `create_app`.
    """
    uvicorn, settings = optional("uvicorn", "Serving", _PACKAGES), settings or ServerSettings()
    optional("httptools", "Serving", _PACKAGES)
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from textgraph_tui.server.connections import LimitedProtocol

    app = create_app(model, settings, abstention=abstention, top=top, token=token)
    config = uvicorn.Config(
        app,
        http=LimitedProtocol,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    with _listen(settings) as listener:
        host, port = listener.getsockname()[:2]
        if warning := exposure_warning(host, token):
            report(Notice(warning))
        if names := host_names(host, settings):
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=names, www_redirect=False)
        # uvicorn raises the signal again when it has finished. For SIGTERM, that is a clean end.
        is_main = threading.current_thread() is threading.main_thread()
        before = signal.signal(signal.SIGTERM, server.handle_exit) if is_main else None
        gc.freeze()  # else each full collection walks the whole vocabulary, and stalls requests
        try:
            on_ready(f"http://{_in_url(host)}:{port}")
            server.run([listener])
        finally:
            gc.unfreeze()
            if before is not None:
                signal.signal(signal.SIGTERM, before)


def exposure_warning(address: str, token: str | None) -> str | None:
    """A warning, if other machines could use a service at this address without a token."""
    if token or ipaddress.ip_address(address).is_loopback:
        return None
    return (
        f"Anyone who can reach {address} can use this model, since no token is set. "
        "Set TEXTGRAPH_TOKEN, or give --token."
    )


def host_names(address: str, settings: ServerSettings) -> list[str]:
    """The names that a request's Host header may have. None are listed where any will do.

    On loopback this stops a web page that has pointed its own name at 127.0.0.1.
    """
    given = settings.allow_host
    if not (given or ipaddress.ip_address(address).is_loopback):
        return []
    return [*_LOOPBACK_NAMES, _in_url(address), _in_url(settings.host), *given]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _listen(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port} ({error}). "
            "Choose another --host or --port."
        ) from error
    # Connections inherit it. Without it, each response's body would wait 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
