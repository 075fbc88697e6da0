import asyncio
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

import textgraph_tui as tg
from tests.deployment.conftest import noisy_rows, shipped  # noqa: F401 (a fixture)
from textgraph_tui.server.batcher import Batcher
from textgraph_tui.server.serving import exposure_warning

pytest.importorskip("fastapi")
TEXTS = [row["text"] for row in noisy_rows(100, seed=5)]


@pytest.fixture(scope="module")
def file(shipped):  # noqa: F811
    return shipped.file


def client_of(model, *arguments, **options):
    from fastapi.testclient import TestClient

    return TestClient(tg.create_app(model, *arguments, **options))


@pytest.fixture(scope="module")
def client(file):
    with client_of(file, tg.ServerSettings(max_body_bytes=10_000, max_texts=100)) as client:
        yield client


def test_the_answers_are_those_of_the_commands(textgraph, client, file):
    lines = "\n".join(TEXTS).encode()
    for options, flags in [
        ({}, []),
        ({"top": 2, "precision": 0.97}, ["--top", 2, "--precision", 0.97]),
        ({"recall": {"b": 0.97}}, ["--recall", "b=0.97"]),
    ]:
        served = client.post("/predict", json={"texts": TEXTS} | options).json()["predictions"]
        assert served == textgraph("predict", file, "-", "--json", *flags, stdin=lines).json_lines
    printed = textgraph("explain", file, "a1 b2", "--against", "c", "--json").json
    assert client.post("/explain", json={"text": "a1 b2", "against": "c"}).json() == printed
    several = client.post("/explain", json={"texts": ["a1 b2"], "against": "c"})
    assert several.json() == {"explanations": [printed]}
    assert client.post("/predict", json={"texts": []}).json() == {"predictions": []}


def test_health_and_openapi(client):
    assert client.get("/health").json()["max_texts"] == 100
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/predict", "/explain", "/health"}
    body = paths["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert {"texts", "rows"} <= body["properties"].keys()


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/predict", b"", 400, "Invalid JSON"),
        ("/predict", b'{"texts": ["secret', 400, "Invalid JSON"),
        ("/predict", b'{"texts": ["\xff"]}', 400, "Invalid JSON"),
        ("/predict", b'{"texts": ["\\ud800"]}', 400, "Invalid JSON"),
        ("/predict", b"[" * 5000, 400, "recursion"),
        ("/predict", b'{"text": "secret"}', 422, "text: Extra inputs"),
        ("/predict", b'{"texts": "secret"}', 422, "valid array"),
        ("/predict", b'{"texts": ["secret", null]}', 422, "texts.1"),
        ("/predict", b'{"texts": ["secret"], "ids": []}', 422, "one id"),
        ("/predict", b'{"texts": [], "min_probability": NaN}', 422, "min_probability"),
        ("/predict", json.dumps({"texts": [""] * 101}).encode(), 413, "100 texts"),
        ("/predict", b" " * 10_001, 413, "10,000 bytes"),
        ("/predict", [b" " * 6000] * 2, 413, "10,000 bytes"),
        ("/explain", b"{}", 422, "text"),
        ("/explain", b'{"text": "secret", "label": "z"}', 422, "no class"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_its_cause_and_no_echo(client, path, body, status, cause):
    response = client.post(path, content=iter(body) if isinstance(body, list) else body)
    assert (response.status_code, cause in response.text) == (status, True), response.text
    assert "secret" not in response.text


def test_the_docs_page_loads_only_what_the_service_has(client):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert addresses
    assert all(re.match("/[^/]", each) for each in addresses)
    assert all(client.get(each).status_code == 200 for each in addresses)


def test_a_token_guards_all_but_health(file):
    with client_of(file, token="sesame") as client:
        for header, status in [
            ("", 401),
            ("Bearer x", 401),
            ("Basic sesame", 401),
            ("Bearer sesame", 200),
        ]:
            headers = {"Authorization": header}
            assert (
                client.post("/predict", json={"texts": []}, headers=headers).status_code == status
            )
        assert client.post("/explain", json={"text": ""}).status_code == 401
        assert client.get("/health").status_code == 200
        paths = client.get("/openapi.json").json()["paths"]
        assert paths["/predict"]["post"]["security"] == [{"HTTPBearer": []}]
    assert "no token" in exposure_warning("0.0.0.0", None)
    assert exposure_warning("0.0.0.0", "sesame") is exposure_warning("::1", None) is None


async def test_concurrent_requests_share_a_batch_and_not_a_failure(file):
    model, sizes = tg.load(file), []
    infer = model.infer

    def spy(texts):
        sizes.append(len(texts))
        if "poison" in texts:
            raise ValueError("poison")
        return infer(texts)

    model.infer, batcher = spy, Batcher(model)
    results = await asyncio.gather(*(batcher.infer([text]) for text in TEXTS))
    assert sizes == [100]
    assert [each.top(1)[0] for each in results] == infer(TEXTS).top(1)
    good, bad = await asyncio.gather(
        batcher.infer(["a1"]), batcher.infer(["poison"]), return_exceptions=True
    )
    assert (good.top(1)[0][0].label, type(bad)) == ("a", ValueError)


def test_a_busy_port_is_named(textgraph, file):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = textgraph("serve", file, "--port", taken.getsockname()[1])
    assert (outcome.code, "Choose another --host or --port" in outcome.err) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to send")
def test_a_real_server_outlasts_an_abandoned_request_and_finishes_on_sigterm(file):
    command = [sys.executable, "-m", "textgraph_tui", "serve", file, "--port", "0"]
    body = b'{"texts": ["a1 a2 secret"]}'
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            address = process.stdout.readline().decode().split()[1].removeprefix("http://")
            assert address.startswith("127.0.0.1:")

            def begun():
                connection = http.client.HTTPConnection(address, timeout=30)
                connection.request("POST", "/predict", body[:-5], {"Content-Length": len(body)})
                return connection

            begun().close()
            with closing(http.client.HTTPConnection(address)) as oversized:
                oversized.request("POST", "/predict", b" " * 30_000_000, {"Connection": "close"})
                with oversized.getresponse() as response:
                    assert response.status == 413
            with closing(begun()) as slow, closing(http.client.HTTPConnection(address)) as other:
                other.request("POST", "/predict", body)
                expected = json.load(other.getresponse())
                process.send_signal(signal.SIGTERM)
                time.sleep(0.3)
                slow.send(body[-5:])
                assert json.load(slow.getresponse()) == expected
            assert expected["predictions"][0]["label"] == "a"
            assert (process.wait(30), process.stdout.read()) == (0, b"")
        finally:
            process.kill()


def test_features_are_given_beside_the_texts():
    rows = [{"text": f"word{n}", "desk": n % 2, "label": "ab"[n % 2]} for n in range(40)]
    reading = tg.ReadSettings(feature_column="desk")
    with client_of(tg.train(rows, "linear", reading=reading, report=lambda _: None)) as client:
        body = {"texts": ["", ""], "features": [{"desk": 1}, {"Desk": "0"}]}
        answer = client.post("/predict", json=body).json()
        assert [each["label"] for each in answer.pop("predictions")] == ["b", "a"]
        assert answer == {}
        assert "desk" in client.post("/predict", json={"texts": [""]}).json()["warnings"][0]
        assert client.post("/predict", json=body | {"texts": [""]}).is_client_error
