"""Limits on a connection, which uvicorn's fast HTTP protocol lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 65_536
SECONDS_BETWEEN_CHECKS = 5


class LimitedProtocol(HttpToolsProtocol):
    """Refuses oversized headers, and drops a client that keeps a connection waiting."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._header_bytes = self._responses = 0
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        # The parser keeps an unfinished header to itself, so what goes into it is counted.
        while data and not self.transport.is_closing():
            if not (room := MAX_HEADER_BYTES - self._header_bytes):
                self.send_400_response(f"The headers have over {MAX_HEADER_BYTES:,} bytes.")
                return
            piece, data = data[:room], data[room:]
            self._header_bytes += len(piece)
            super().data_received(piece)

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._responses += 1
        super().on_response_complete()

    def _check_later(self) -> None:
        self._timer = self.loop.call_later(SECONDS_BETWEEN_CHECKS, self._check, self._progress())

    def _progress(self) -> tuple[int, int]:
        return self._responses, self.transport.get_write_buffer_size()

    def _check(self, earlier: tuple[int, int]) -> None:
        """Drop the connection unless a request is in hand, or a response has moved."""
        is_working = self.cycle and not self.cycle.response_complete and not self.flow.write_paused
        if is_working or self._progress() != earlier:
            self._check_later()
        else:
            self.transport.abort()
