"""python -m benchmarks serving [CORPUS [REQUESTS]]: a model file's latency, piped and over HTTP.

The clients share the machine with the server. Each keeps one connection, and sends its next
request when it has the answer to the last.
"""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.common import corpus_path, hardware, kept_run, measure_command, results_folder
from textgraph_tui import Split, read

CLIENTS = 32
STARTS = 7
PIPED_LINES = 500
COMMAND = sys.executable, "-m", "textgraph_tui"


def model_file(corpus: str) -> Path:
    if not (path := results_folder() / f"{corpus}-default.safetensors").exists():
        measure_command("export-model", kept_run(corpus, corpus_path(corpus)), "-o", path)
    return path


def predicted(model: Path, texts: list[str]) -> list[dict[str, Any]]:
    command = [*COMMAND, "predict", str(model), "-", "--json"]
    lines = "".join(f"{text}\n" for text in texts).encode()
    printed = subprocess.run(command, input=lines, capture_output=True, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def cold_start(model: Path, text: str) -> None:
    seconds = []
    for _ in range(STARTS):
        started = time.perf_counter()
        predicted(model, [text])
        seconds.append(time.perf_counter() - started)
    print(f"One line, whole process: median {np.median(seconds):.3f} s, least {min(seconds):.3f} s")


def piped_lines(model: Path, texts: list[str]) -> None:
    command, seconds = [*COMMAND, "predict", str(model), "-", "--json"], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for text in texts[: PIPED_LINES + 1]:
            started = time.perf_counter()
            process.stdin.write(f"{text}\n".encode())
            process.stdin.flush()
            process.stdout.readline()
            seconds.append(time.perf_counter() - started)
    median, tail = 1000 * np.quantile(seconds[1:], [0.5, 0.99])
    print(f"Each further line: median {median:.1f} ms, 99th percentile {tail:.1f} ms")


@contextmanager
def server(model: Path) -> Iterator[tuple[psutil.Process, int]]:
    command = [*COMMAND, "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            url = process.stderr.readline().split()[1]
            yield psutil.Process(process.pid), int(url.rpartition(":")[2])
        finally:
            process.terminate()


def request_of(body: bytes, declared: int | None = None) -> bytes:
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {declared or len(body)}"
    return head.encode() + b"\r\n\r\n" + body


async def client(port: int, jobs: Iterator[tuple[bytes, Any]], seconds: list[float]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for request, expected in jobs:
        started = time.perf_counter()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        seconds.append(time.perf_counter() - started)
        assert head.startswith(b"HTTP/1.1 200")
        assert not expected or json.loads(body) == {"predictions": [expected | {"id": "0"}]}
    writer.close()


async def bad_client(port: int) -> None:
    """Malformed, oversized and abandoned requests, about 100 a second."""
    requests = request_of(b"{oops"), request_of(b" " * 50_000, 10**9), request_of(b'{"tex', 100)
    for request in cycle(requests):
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request)
        await asyncio.sleep(0.01)
        writer.close()


async def load(port: int, jobs: Iterator[tuple[bytes, Any]], *, disturbed: bool) -> str:
    seconds: list[float] = []
    bad = asyncio.create_task(bad_client(port)) if disturbed else None
    started = time.perf_counter()
    await asyncio.gather(*(client(port, jobs, seconds) for _ in range(CLIENTS)))
    rate = len(seconds) / (time.perf_counter() - started)
    assert bad is None or bad.cancel()
    median, tail = 1000 * np.quantile(seconds, [0.5, 0.99])
    return f"{rate:,.0f} requests a second, median {median:.0f} ms, 99th percentile {tail:.0f} ms"


def over_http(model: Path, texts: list[str], count: int) -> None:
    """Every answer is checked against that of `predict`."""
    requests = [request_of(json.dumps({"texts": [text]}).encode()) for text in texts]
    jobs = cycle(zip(requests, predicted(model, texts), strict=True))
    rounds = [
        ("First", count // 10),
        ("Next", count - count // 10),
        ("Beside bad ones", count // 10),
    ]
    with server(model) as (process, port):
        for at, (title, size) in enumerate(rounds):
            result = asyncio.run(load(port, islice(jobs, size), disturbed=at == 2))
            print(f"{title}, {size:,}: {result}, then {process.memory_info().rss / 1e6:.0f} MB")


def main(corpus: str = "banking77", requests: str = "100000") -> None:
    documents = read(corpus_path(corpus))
    texts = [" ".join(each.text.split()) for each in documents if each.split is Split.TEST]
    model = model_file(corpus)
    print(f"{hardware()}, {corpus}, a file of {model.stat().st_size / 1e6:.1f} MB")
    cold_start(model, texts[0])
    piped_lines(model, texts)
    over_http(model, texts, int(requests))


if __name__ == "__main__":
    main(*sys.argv[1:])
