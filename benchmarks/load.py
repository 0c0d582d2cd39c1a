"""Many clients against `prosefold serve` on loopback, beside the command on the same articles."""

import http.client
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLIENTS = 32


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 2**20


def under_load(articles: list[str], device: str) -> dict:
    """Gives the `seconds` for all, the `summaries` (None for an error), and memory over time."""
    command = [sys.executable, "-m", "prosefold", "serve", "--port", "0", "--device", device]
    own, memory = threading.local(), []

    def ask(number: int) -> str | None:
        own.connection = getattr(own, "connection", None) or http.client.HTTPConnection(address)
        body, headers = json.dumps({"text": articles[number]}), {"content-type": "application/json"}
        own.connection.request("POST", "/api/summarize", body, headers)
        if (number + 1) % max(1, len(articles) // 4) == 0:
            memory.append(round(resident_megabytes(server.pid)))
        return json.load(own.connection.getresponse()).get("summary")

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip().removeprefix("http://")
            ask(0)
            start = time.perf_counter()
            for number in range(20):
                ask(number)
            alone, start = (time.perf_counter() - start) / 20, time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as clients:
                summaries = list(clients.map(ask, range(len(articles))))
            seconds = time.perf_counter() - start
        finally:
            server.terminate()
    return {"seconds": seconds, "alone": alone, "summaries": summaries, "by_quarter": memory[-4:]}
