"""A server in this process, a stand-in for a writer's engine, and a comparison to have rated."""

import socket
import threading
import time
from contextlib import contextmanager

import httpx
from toys import stories, write_corpus

import prosefold
from prosefold.recipes.schema import SearchSettings
from prosefold.web.server import Server
from prosefold.write.essay import Essay, Tie
from prosefold.write.ties import mentions_of, spans_of

AS_TYPED = "Dr. Smith of the U.S. told NASA that he paid -5 <script>alert(1)</script>."


@contextmanager
def serving(app):
    """Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(app)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started, 120)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def connect(address):
    return httpx.Client(base_url=address, timeout=60, trust_env=False)


def wait_until(condition, seconds=20):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.01)


class Scribe:
    """Writes a known essay word by word. On the topic "endless" it never ends."""

    search = SearchSettings(beam=1, temperature=0.7)
    knows_sentiments = False

    def __init__(self):
        self.under_way = self.most_under_way = self.begun = 0

    def compose(self, briefs, settings, words):
        self.under_way += 1
        self.most_under_way = max(self.most_under_way, self.under_way)
        try:
            for number, brief in enumerate(briefs):
                self.begun += 1
                text = f"😀 {' and '.join(brief.topics)} met the tide on day {brief.seed}."
                for piece in text.split():
                    yield number, f"{piece} "
                while "endless" in brief.topics:
                    time.sleep(0.01)
                    yield number, "on "
                first = (brief.topics[0],)
                concepts = tuple(Tie(c, spans_of(c, text), first) for c in ("tide", "moon"))
                mentions = mentions_of(brief.topics, text)
                yield number, Essay(text, tuple(brief.topics), mentions=mentions, concepts=concepts)
        finally:
            self.under_way -= 1

    def check(self, topics, words):
        pass

    def download_needed(self, topics):
        return None

    def prepare(self, topics, report):
        pass


def comparison_to_rate(folder):
    """Two inputs, each with the nearest training essay and two systems' outputs."""
    for split, count in {"train": 20, "test": 2}.items():
        write_corpus(
            folder / "data" / f"{split}.csv", stories(count, count), ("id", "topics", "essay")
        )
    (folder / "alpha.txt").write_text(f"=SUM(A1)\n{AS_TYPED}\n")
    (folder / "beta.txt").write_text("One otter.\nTwo otters.\n")
    outputs = {name: folder / f"{name}.txt" for name in ("alpha", "beta")}
    prosefold.compare([], data=folder / "data", out=folder / "table", outputs=outputs, quiet=True)
    return folder / "table"
