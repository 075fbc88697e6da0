"""What a real server on loopback does about headers, host names and waiting clients."""

import http.client
import socket
import subprocess
import sys
from contextlib import closing, suppress

import pytest

import textgraph_tui as tg
from tests.deployment.conftest import shipped  # noqa: F401 (a fixture)
from textgraph_tui.server import serving

pytest.importorskip("fastapi")

IMPATIENT_SERVER = """
import textgraph_tui.server.connections as connections
from textgraph_tui.cli import main
connections.SECONDS_BETWEEN_CHECKS = 0.5
main()
"""


@pytest.fixture(scope="module")
def port(shipped):  # noqa: F811
    flags = ["--port", "0", "--allow-host", "labels.example"]
    command = [sys.executable, "-c", IMPATIENT_SERVER, "serve", shipped.file, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            yield int(process.stdout.readline().split()[1].rpartition(b":")[2])
        finally:
            process.kill()


def connect(port, sent=b""):
    client = socket.create_connection(("127.0.0.1", port), timeout=20)
    client.sendall(sent)
    return client


def until_closed(client):
    received = b""
    with client, suppress(ConnectionResetError):
        while block := client.recv(65_536):
            received += block
    return received


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1", 200),
        ("localhost", 200),
        ("[::1]", 200),
        ("labels.example", 200),
        ("other.example", 400),
        ("localhost.example", 400),
    ],
)
def test_it_answers_only_to_its_own_names(port, host, status):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
        client.request("POST", "/predict", b'{"texts": ["a1"]}', {"Host": f"{host}:{port}"})
        assert client.getresponse().status == status


def test_off_loopback_any_name_will_do_unless_some_are_given():
    assert serving.host_names("0.0.0.0", tg.ServerSettings("0.0.0.0")) == []
    assert "a.example" in serving.host_names("0.0.0.0", tg.ServerSettings(allow_host="a.example"))
    with pytest.raises(tg.InputError, match="no port"):
        tg.ServerSettings(allow_host="a.example:80")


@pytest.mark.parametrize(
    "start",
    [
        b"GET /health?",
        b"GET /health HTTP/1.1\r\nHost: localhost\r\nCookie: ",
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nA: ",
    ],
)
def test_oversized_headers_are_refused_before_their_end(port, start):
    assert b"over 65,536 bytes" in until_closed(connect(port, start + b"a" * 140_000))


def test_the_limit_is_for_each_request_and_not_for_its_body(port):
    body = b'{"texts": ["a1"]}' + b" " * 500_000
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
        for _ in range(3):
            client.request("POST", "/predict", body, {"Cookie": "a" * 60_000})
            assert b"predictions" in client.getresponse().read()


def test_waiting_clients_are_dropped_but_not_a_request_in_hand(port):
    head = b"HTTP/1.1\r\nHost: localhost\r\nContent-Length: 13\r\n"
    in_hand = connect(port, b"POST /predict " + head + b'Connection: close\r\n\r\n{"texts"')
    silent, half_head = connect(port), connect(port, b"POST /predict " + head)
    half_body = connect(port, b"GET /health " + head + b"\r\n")
    assert half_body.recv(12) == b"HTTP/1.1 200"
    half_body.sendall(b"more")  # which stops uvicorn's own timer
    assert until_closed(silent) == until_closed(half_head) == b""
    until_closed(half_body)
    in_hand.sendall(b": []}")
    assert until_closed(in_hand).endswith(b'{"predictions": []}')
