"""`cemt serve` under 16 clients, beside `estimator.score` on one sentence at a time."""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from corpora import read
from timing import CEMT, call, figure, row

import cemt
from cemt.example import NBEST

CLIENTS, REQUESTS, ROUND = 16, 100_000, 10_000


def _pairs(start: int, stop: int) -> list[tuple[str, str]]:
    """Return the example's sentences, each with a number of its own, so that no cache has seen it."""
    records = list(map(json.loads, read(NBEST)))
    chosen = ((n, records[n % len(records)]) for n in range(start, stop))
    return [(f"{record['source']} ({n})", f"{record['hypotheses'][0]['text']} ({n})") for n, record in chosen]


def _client(port: int, pairs: list[tuple[str, str]]) -> list[float]:
    connection, answers = HTTPConnection("127.0.0.1", port), []
    for source, text in pairs:
        connection.request("POST", "/score", json.dumps([{"source": source, "hypotheses": [text]}]).encode())
        answers.append(json.load(connection.getresponse())[0]["p_correct"])
    return answers


def _memory(process: subprocess.Popen) -> str:
    kilobytes = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]
    return f"{int(kilobytes) * 1024 / 1e9:.3f} GB"


def serving(scratch: Path) -> None:
    """Time requests of one sentence, and watch the server's memory. The clients share its cores."""
    call("cemt", "train", "trainer.max_epochs=1", "hydra.run.dir=run", cwd=scratch)
    estimator, first = cemt.load(scratch / "run/model"), _pairs(0, ROUND)[::CLIENTS]
    estimator.score(["Oui."], ["Yes."])
    start = time.perf_counter()
    expected = [estimator.score([source], [text])[0].p_correct for source, text in first]
    alone = (time.perf_counter() - start) / len(first)
    command = [CEMT, "serve", scratch / "run/model", "--port", "0"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        try:
            client = partial(_client, int(re.findall(r":(\d+)", server.stderr.readline())[0]))
            seconds, memory = 0.0, []
            for done in range(0, REQUESTS, ROUND):
                pairs, start = _pairs(done, done + ROUND), time.perf_counter()
                answers = list(pool.map(client, (pairs[n::CLIENTS] for n in range(CLIENTS))))
                seconds += time.perf_counter() - start
                assert done or answers[0] == expected
                memory.append(_memory(server))
        finally:
            server.terminate()
    row(
        f"`cemt serve` with an MLP, for each request of {CLIENTS} clients",
        "`estimator.score`, one at a time",
        alone,
        seconds / REQUESTS,
    )
    figure("Its memory after 10,000, 40,000, 70,000 and 100,000 requests", ", ".join(memory[::3]))
