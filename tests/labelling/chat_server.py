"""A stand-in for an OpenAI-compatible chat endpoint, on loopback."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    """With no status, the connection is closed unanswered."""

    status: int | None
    body: object = ""
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return Response(200, {"choices": [choice]})


def error(status, message="", code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(status, {"error": {"message": message, "code": code}}, headers)


@dataclass
class Request:
    path: str
    headers: object
    body: dict
    time: float

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


class ChatServer(ThreadingHTTPServer):
    """Gives what `script` has for a request's number, from 0, and else what `answer` says.

    Either may be a Response or the content of one, or a function from the request to those.
    """

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.script, self.requests = answer, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.closing = threading.Event()

    @property
    def texts(self):
        return [each.text for each in self.requests]

    def hang(self, request):
        self.closing.wait()
        return Response(None)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, self.headers, json.loads(body), time.monotonic())
        response = server.script.get(len(server.requests), server.answer)
        server.requests.append(request)
        response = response(request) if callable(response) else response
        response = completion(response) if isinstance(response, str) else response
        if response.status is None:
            return
        body = response.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def chat_server(answer):
    with ChatServer(answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
