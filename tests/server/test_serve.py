"""`cemt serve`, as a process on the loopback address, and its batching."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

import cemt
from cemt.server.batching import Batcher
from cemt.server.scoring import Job, answer_all
from support.runs import RECORDS, cli, jsonl, read_jsonl

ITEM = {"source": "Il pleut.", "hypotheses": ["It is raining."]}


@contextmanager
def serving(model, **environment):
    command = [sys.executable, "-m", "cemt", "serve", model, "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Listening"))
            process.port = int(re.search(r"http://127\.0\.0\.1:(\d+)", line)[1])
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(example_model):
    with serving(example_model) as process:
        yield process


def call(server, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    data = body if isinstance(body, bytes | None) else json.dumps(body)
    connection.request("GET" if body is None else "POST", path, data, headers)
    response = connection.getresponse()
    content = response.read()
    return response.status, json.loads(content) if "json" in response.headers["content-type"] else content


def roughly(records):
    """The records, with room for the last digit that another batch size may change."""
    return json.loads(json.dumps(records), parse_float=lambda number: pytest.approx(float(number), abs=2e-6))


def test_concurrent_requests_get_the_commands_records(server, example_model, tmp_path):
    items = [
        record
        | {"key": n, "hypotheses": record["hypotheses"] if n % 2 else [record["hypotheses"][0]["text"]]}
        for n, record in enumerate(RECORDS[:48])
    ]
    file, out = jsonl(tmp_path / "in", items), tmp_path / "out.jsonl"
    assert cli("score", example_model, "--hypotheses", file, "-o", out) == 0
    assert call(server, "/score", items) == (200, roughly(read_jsonl(out)))
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda item: call(server, "/score", [item]), items))
    assert answers == [(200, [record | {"id": 0}]) for record in roughly(read_jsonl(out))]
    assert cli("score", example_model, "--hypotheses", file, "-o", out, "--all") == 0
    assert call(server, "/score?all=true", items) == (200, roughly(read_jsonl(out)))
    assert call(server, "/score", []) == (200, [])


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/score", b"{", 422, "not JSON"),
        ("/score", b"[" * 100_000, 422, "not JSON"),
        ("/score", b'[{"source": "\\ud800", "hypotheses": ["a"]}]', 422, "not JSON"),
        ("/score", ITEM, 422, "no list"),
        ("/score", [ITEM, {"source": "a"}], 422, "Item 1 has no list of `hypotheses`"),
        ("/score", [ITEM | {"source": 3}], 422, "`source` must be a string"),
        ("/score", [ITEM | {"hypotheses": [{"text": "a", "score": "high"}]}], 422, "`score` must be"),
        ("/score", [{"hypotheses": ["a"]}], 422, "Give each item its `source`"),
        (
            "/score",
            [ITEM, ITEM | {"hypotheses": ["a " * 20_000]}],
            422,
            "item 1: the hypothesis has 20,000 words",
        ),
        (
            "/score",
            [{"source": r["references"][0], "hypotheses": [r["source"]]} for r in RECORDS[:20]],
            422,
            "swapped",
        ),
        ("/score?target_language=xx", [ITEM], 422, "names no language"),
        ("/score", [ITEM] * 1001, 413, "the limit is 1,000"),
        ("/score", b" " * 2_000_001, 413, "limit of 2,000,000 bytes"),
    ],
    ids=range(13),
)
def test_bad_input_gets_a_reason(server, path, body, status, reason):
    answer = call(server, path, body)
    assert answer[0] == status and reason in answer[1]["detail"]
    assert call(server, "/health") == (200, {"status": "ok"})


def test_the_interface_is_described(server):
    _, description = call(server, "/openapi.json")
    operation = description["paths"]["/score"]["post"]
    assert (
        set(re.findall(r'schemas/(\w+)"', json.dumps(description)))
        <= description["components"]["schemas"].keys()
    )
    assert (
        call(server, "/score", operation["requestBody"]["content"]["application/json"]["example"])[0] == 200
    )
    assert call(server, "/docs")[0] == 200


def test_a_web_page_cannot_call_it_by_another_name(server):
    assert call(server, "/score", [ITEM], Host="example.org")[0] == 403
    assert call(server, "/score", [ITEM], Host=f"localhost:{server.port}")[0] == 200


def test_other_addresses_need_a_token_and_a_taken_port_is_named(server, example_model, capsys, monkeypatch):
    monkeypatch.setenv("CEMT_TOKEN", " ")
    with monkeypatch.context() as patch:
        patch.setattr("cemt.server.running.listen", lambda *_: pytest.fail("It must not listen."))
        assert (
            cli("serve", example_model, "--host", "0.0.0.0") == 1
            and "needs a token" in capsys.readouterr().err
        )
    assert (
        cli("serve", example_model, "--port", server.port) == 1 and "Cannot listen" in capsys.readouterr().err
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_token_is_needed_and_a_stop_answers_what_is_under_way(example_model, stop):
    with serving(example_model, CEMT_TOKEN="secret") as server:
        for header, status in ("", 401), ("Bearer wröng", 401), ("Bearer secret", 200):
            assert call(server, "/score", [ITEM], Authorization=header)[0] == status
        body = json.dumps([ITEM]).encode()
        head = "POST /score HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer secret\r\n"
        with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
            connection.sendall(f"{head}Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in connection.recv(1000)
            server.send_signal(stop)
            connection.sendall(body)
            assert b"200 OK" in connection.recv(1000)
        assert server.wait(60) == 0 and "Traceback" not in server.stderr.read()


def test_a_bad_request_does_not_fail_those_in_its_batch(example_model):
    bodies = [ITEM], [ITEM | {"hypotheses": ["a " * 20_000]}], [ITEM | {"key": "k"}], [ITEM, ITEM]
    jobs = [Job.parse(json.dumps(body).encode(), None, None, all=False) for body in bodies]
    first, error, keyed, two = answer_all(cemt.load(example_model), jobs)
    [record] = roughly(json.loads(first))
    assert "item 0" in str(error) and "key" not in record and json.loads(keyed) == [record | {"key": "k"}]
    assert json.loads(two) == [record, record | {"id": 1}]


def test_what_arrives_together_is_one_batch_and_a_fault_ends_only_that():
    batches = []

    def answer(items):
        batches.append(items)
        return [1 / item for item in items]

    async def ask():
        batcher = Batcher(answer)
        with pytest.raises(ZeroDivisionError):
            await batcher.answer(0)
        return await asyncio.gather(*map(batcher.answer, [1, 2, 4]))

    assert asyncio.run(ask()) == [1, 0.5, 0.25] and batches == [[0], [1, 2, 4]]
