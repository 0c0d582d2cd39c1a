"""Clients against `prosefold serve` on loopback. Memory and processor time are read from /proc."""

import http.client
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

CLIENTS = 32
ESSAYS = {"topics": ["education", "technology"], "samples": 1000}


class Server:
    def __init__(self, process: subprocess.Popen) -> None:
        self.process, self.own = process, threading.local()
        self.address = process.stdout.readline().strip().removeprefix("http://")

    def send(self, route: str, body: dict, connection: http.client.HTTPConnection | None = None):
        connection = connection or http.client.HTTPConnection(self.address)
        connection.request("POST", route, json.dumps(body), {"content-type": "application/json"})
        return connection

    def summary(self, article: str) -> str | None:
        """None for an error. Each thread keeps its connection."""
        kept = getattr(self.own, "connection", None)
        self.own.connection = self.send("/api/summarize", {"text": article}, kept)
        return json.load(self.own.connection.getresponse()).get("summary")

    def seconds_for(self, article: str) -> float:
        start = time.perf_counter()
        assert self.summary(article)
        return time.perf_counter() - start

    def megabytes(self) -> int:
        """With its worker processes."""
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        pids = [self.process.pid, *(pid for path in lists for pid in path.read_text().split())]
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
        return pages * os.sysconf("SC_PAGE_SIZE") >> 20

    def seconds_until_idle(self) -> float:
        """Until the start of the first half second in which it hardly computes."""
        start, seen = time.perf_counter(), []
        while len(seen) < 11 or seen[-1][1] - seen[-11][1] > 2:
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
            seen.append((time.perf_counter() - start, int(fields[11]) + int(fields[12])))
            time.sleep(0.05)
        return seen[-11][0]


@contextmanager
def serving(device: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "prosefold", "serve", "--port", "0", "--device", device]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def under_load(articles: list[str], device: str) -> dict:
    """Gives the `seconds` for all, the `summaries`, and memory after each quarter of them."""
    memory = []

    def ask(number: int) -> str | None:
        if (number + 1) % max(1, len(articles) // 4) == 0:
            memory.append(server.megabytes())
        return server.summary(articles[number])

    with serving(device) as server, ThreadPoolExecutor(CLIENTS) as clients:
        alone = statistics.median(map(server.seconds_for, articles[:50]))
        start = time.perf_counter()
        summaries = list(clients.map(ask, range(len(articles))))
        seconds = time.perf_counter() - start
    return {"seconds": seconds, "alone": alone, "summaries": summaries, "by_quarter": memory}


def beside_essays(articles: list[str], device: str) -> dict[str, float]:
    """Seconds, while one request has 1,000 essays written."""
    with serving(device) as server:
        server.send("/api/write", ESSAYS | {"samples": 1, "words": 10}).getresponse().read()
        waits, stops = [], []
        for lasting in range(1, 6):  # so the client leaves at different stages of an essay
            writing, end = server.send("/api/write", ESSAYS), time.perf_counter() + lasting * 0.7
            while time.perf_counter() < end:
                waits.append(server.seconds_for(articles[len(waits) % len(articles)]))
                time.sleep(0.05)
            writing.close()
            stops.append(server.seconds_until_idle())
        writing = server.send("/api/write", ESSAYS)
        time.sleep(1)
        start = time.perf_counter()
        server.process.terminate()
        server.process.wait()
        return {
            "a summary, median": statistics.median(waits),
            "a summary, slowest": max(waits),
            "to stop once the client has left, slowest of five": max(stops),
            "to end on SIGTERM": time.perf_counter() - start,
        }
