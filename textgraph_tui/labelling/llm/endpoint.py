"""An OpenAI-compatible chat endpoint, to which each call is exactly one request.

By default the `openai` client repeats a request that failed, follows redirects, and takes a proxy
from the environment. Each would pay twice or send text elsewhere, so each is turned off.
"""

import email.utils
import ipaddress
import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec

from textgraph_tui.errors import InputError, TextgraphError
from textgraph_tui.utils.display import duration, one_line
from textgraph_tui.utils.optional_imports import optional

KEY_VARIABLE = "OPENAI_API_KEY"
_URL_REMEDY = "Give the endpoint's base address, such as http://localhost:8080/v1."


@dataclass(frozen=True)
class Reply:
    """What came of a call that may have been paid for.

    Attributes:
        text: The model's answer, or else what went wrong.
    """

    kind: Literal["answered", "refused", "failed"]
    text: str


@dataclass(frozen=True)
class TurnedAway:
    """The server did no work, and may take the call again.

    Attributes:
        wait: The seconds that it asks for, or None if it does not say.
    """

    reason: str
    wait: float | None


class UnusableEndpointError(TextgraphError):
    """The server did no work, and will do none for another text either."""


class EndpointInputError(UnusableEndpointError, InputError):
    """The address, the model's name or the key is at fault."""


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    """The part that is read. The client itself checks no type, and passes on any JSON."""

    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class ChatEndpoint:
    """One model at one address. The key is read from OPENAI_API_KEY, and may be missing.

    Args:
        url: What comes before `/chat/completions`.
        llm: The model's name.
        timeout: How many seconds the server may be silent.
    """

    def __init__(self, url: str, llm: str, timeout: float) -> None:
        self._openai = optional("openai", "llm-label")
        self._httpx = optional("httpx2", "llm-label", "--upgrade openai")
        self.llm, self._timeout, self._key = llm, timeout, _read_key()
        if not llm.strip():
            raise InputError("--llm is empty. Give the name of a model that the endpoint serves.")
        if not 0 < timeout < math.inf:
            raise InputError(f"--timeout cannot be {timeout}. Give some seconds.")
        self._url = self._checked(url)
        self.address = self.without_key(str(self._url))
        self._unsupported: set[str] = set()
        self._has_answered = False
        self._client = self._openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "unused",
            max_retries=0,
            timeout=timeout,
            # Certificates, unlike proxies, do come from the environment.
            http_client=self._httpx.Client(
                follow_redirects=False, trust_env=False, verify=self._httpx.create_ssl_context()
            ),
        )

    def close(self) -> None:
        self._client.close()

    @property
    def exposes_key(self) -> bool:
        """Whether the key would leave this machine unencrypted."""
        is_local = self._url.host == "localhost"
        with suppress(ValueError):
            is_local = ipaddress.ip_address(self._url.host).is_loopback
        return bool(self._key) and self._url.scheme == "http" and not is_local

    def without_key(self, said: str) -> str:
        """What a server said, fit to show. Some repeat the key."""
        return one_line(said.replace(self._key, "[key]") if self._key else said, 300)

    def call(
        self, messages: Sequence[Mapping[str, str]], options: Mapping[str, Any]
    ) -> Reply | TurnedAway:
        """Send one request.

        Args:
            messages: The conversation.
            options: Parameters that not every server takes. Those that it rejects are left out
                from then on.

        Raises:
            UnusableEndpointError: No call can succeed until the user does something.
        """
        sent = {name: value for name, value in options.items() if name not in self._unsupported}
        authorization = f"Bearer {self._key}" if self._key else self._openai.Omit()
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.llm,
                messages=messages,
                extra_body=sent,
                extra_headers={"Authorization": authorization},
            )
        except self._openai.APIStatusError as error:
            outcome = self._of_status(error, set(sent))
        except self._openai.APIConnectionError as error:
            outcome = self._of_silence(error)
        else:
            outcome = self._of_body(response.content)
        # Raised here, it is chained to no exception that holds the request and its key.
        if isinstance(outcome, UnusableEndpointError):
            raise outcome
        return outcome

    def _of_body(self, body: bytes) -> Reply:
        try:
            choice = msgspec.json.decode(body, type=_Completion).choices[0]
        except (ValueError, RecursionError, msgspec.DecodeError):
            return Reply("failed", "the reply is not a chat completion")
        self._has_answered = True
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return Reply("refused", choice.message.refusal or "")
        return Reply("answered", choice.message.content or "")

    def _of_status(self, error: Any, sent: set[str]) -> Reply | TurnedAway | UnusableEndpointError:
        status, body = error.status_code, error.response.text
        message = error.body.get("message") if isinstance(error.body, dict) else None
        reason = f"HTTP {status}: {self.without_key(str(message or body))}".removesuffix(": ")
        match status:
            case _ if status < 400:
                return EndpointInputError(
                    f"{self.address} redirects (HTTP {status}), and texts are sent only to the "
                    "address that you give. Give --url the final address."
                )
            case 401 | 403:  # whose message may quote a part of the key
                fault = "does not accept the key" if self._key else "needs a key"
                return EndpointInputError(
                    f"{self.address} {fault} (HTTP {status}). Set {KEY_VARIABLE}."
                )
            case 404 | 405:
                return EndpointInputError(
                    f"{self.address} has no such endpoint or model ({reason}). "
                    "Check --llm, and --url, which usually ends in /v1."
                )
            case 402 | 429 if status == 402 or "insufficient_quota" in body:
                return UnusableEndpointError(f"The account has no credit left ({reason}).")
            case 429 | 503 | 529:
                return TurnedAway(reason, _seconds_to_wait(error.response.headers))
            case 400 | 413 | 422 if self._has_answered:  # so this text is the cause
                return Reply("refused", reason)
            case 400 | 422 if sent:
                self._unsupported |= {name for name in sent if name in body} or sent
                return TurnedAway(reason, 0)
        return Reply("failed", reason)

    def _of_silence(self, error: Exception) -> Reply | UnusableEndpointError:
        cause = error.__cause__
        if isinstance(cause, self._httpx.ConnectError | self._httpx.ConnectTimeout):
            return UnusableEndpointError(
                f"{self.address} cannot be reached ({self.without_key(str(cause))}). "
                "Check --url, and that the server is running. No proxy is used."
            )
        if isinstance(error, self._openai.APITimeoutError):
            return Reply("failed", f"no reply in {duration(self._timeout)} (see --timeout)")
        return Reply("failed", "the connection broke")

    def _checked(self, url: str) -> Any:
        """Parse the address as the client will. No message repeats it: it may hold a password."""
        try:
            parsed = self._httpx.URL(url.strip().rstrip("/").removesuffix("/chat/completions"))
            is_http = parsed.scheme in ("http", "https") and parsed.host
        except (self._httpx.InvalidURL, ValueError):
            is_http = False
        if not is_http or not 0 <= (parsed.port or 0) < 2**16:
            raise InputError(f"--url is not an http or https address. {_URL_REMEDY}")
        if parsed.userinfo or parsed.query or parsed.fragment:
            raise InputError(
                f"--url has a user name, a password or a query. {_URL_REMEDY} "
                f"A key goes in {KEY_VARIABLE}."
            )
        return parsed


def _read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):  # the client's own error would show it
        raise InputError(f"{KEY_VARIABLE} has a character that no key has. Set it again.")
    return key


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    """Read Retry-After, which is seconds or a date, or OpenAI's finer Retry-After-Ms."""
    for name, unit in ("retry-after-ms", 1e-3), ("retry-after", 1):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(ValueError, OverflowError):
        if date := email.utils.parsedate_tz(headers.get("retry-after")):
            return max(email.utils.mktime_tz(date) - time.time(), 0)
    return None
