import asyncio
import json
import operator
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
from servers import Scribe, connect, serving, wait_until
from toys import ARTICLE

from prosefold import UserError, Writer
from prosefold.documents.plain import read_plain
from prosefold.summarize.quoting import quote
from prosefold.summarize.reading import Reading
from prosefold.summarize.summary import Summary
from prosefold.summarize.together import joined, traced
from prosefold.support.limits import MOST_BODY_BYTES, MOST_FILE_BYTES
from prosefold.web.app import create_app
from prosefold.web.essay_worker import EssayWorker, Unopened
from prosefold.web.runners import Processes, Thread
from prosefold.web.server import check_access
from prosefold.web.summary_worker import SummaryWorker

ENDLESS = {"topics": ["endless"], "samples": 1000, "model": "scribe"}
TOKEN = "a-token-for-these-tests"


@pytest.fixture(scope="module")
def scribe():
    return Scribe()


@pytest.fixture(scope="module")
def client(summarizer, rewriter, writer, scribe):
    def broken():
        raise UserError("it failed (LocalEntryNotFoundError); use --model writer")

    workers = {
        "summarizer": SummaryWorker(summarizer),
        "rewriter": SummaryWorker(lambda: rewriter),
        "writer": EssayWorker(Unopened(lambda: writer)),
        "scribe": EssayWorker(Writer(scribe)),
        "broken": EssayWorker(Unopened(broken)),
    }
    with serving(create_app(workers)) as address, connect(address) as client:
        yield client


@contextmanager
def begun(client, path, body, length=None):
    """A request whose client leaves as the block ends."""
    data = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port), 20) as connection:
        connection.sendall(f"{head}content-length: {length or len(data)}\r\n\r\n".encode() + data)
        yield connection


def as_json(result):
    return json.loads(json.dumps(result.to_dict()))


def test_answers_are_those_of_the_python_call(client, summarizer, writer):
    answer = client.post("/api/summarize", json={"text": ARTICLE, "words": 30, "beam": 2}).json()
    assert answer == as_json(summarizer.summarize(ARTICLE, words=30, beam=2))
    request = {"topics": ["dog", "beach"], "seed": 3, "samples": 2}
    expected = [essay.text for essay in writer.write(**request)]
    answer = client.post("/api/write", json=request).json()
    assert answer["essay"] == expected[0] and answer["nodes"][0]["name"] == "dog"
    assert [essay["essay"] for essay in answer["essays"]] == expected
    lines = client.post("/api/write/stream", json=request).text.splitlines()
    assert [json.loads(line)["essay"] for line in lines] == expected
    assert client.get("/api/health").json() == {"status": "ok"}
    assert {"/api/summarize", "/api/write"} <= client.get("/openapi.json").json()["paths"].keys()


def test_requests_in_one_batch_do_not_change_each_other(client, writer):
    requests = [{"topics": "dog, rain", "seed": seed} for seed in (0, 0, 1)]
    requests.append({"topics": "dog", "sentiment": "sad"})
    with ThreadPoolExecutor(4) as pool:
        *good, bad = pool.map(lambda body: client.post("/api/write", json=body), requests)
    assert [answer.json()["essay"] for answer in good] == [
        writer.write(**r).text for r in requests[:3]
    ]
    assert bad.status_code == 422


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("summarize", b"secret", "JSON"),
        ("summarize", b'{"text": "secret\xff"}', "JSON"),
        ("summarize", b"[" * 100_000, "JSON"),
        ("summarize", b'{"text": " "}', "text: it is blank"),
        ("summarize", b'{"text": ["secret"]}', "text:"),
        ("summarize", b'{"text": "secret\\ud800"}', "text:"),
        ("summarize", b'{"text": "secret", "beam": 65}', "beam:"),
        ("summarize", b'{"text": "secret", "temperature": NaN}', "temperature:"),
        ("summarize", b'{"text": "secret", "temperature": 1e-300}', "too extreme"),
        ("summarize", b'{"text": "secret", "\\ud800": 1}', ""),
        ("summarize", b'{"text": "secret", "blocks": [[0, 7, "item"]]}', "lie in the text"),
        ("summarize", b'{"text": "secret", "sentences": 1, "model": "rewriter"}', "in words"),
        ("summarize/batch", b'{"texts": "secret"}', "texts: give a list"),
        ("summarize/file", b"secret", "name: it is missing"),
        ("summarize/file?name=a.txt&words=0", b"secret", "words: give 1 or more"),
        ("document?name=a.pdf", b"%PDF-1.4 secret", "a.pdf"),
        ("write", b'{"topics": "secret", "temperature": 1e300}', "too extreme"),
        ("summarize", b'{"text": "secret", "model": "../secret"}', "no such model"),
        ("summarize", b'{"text": "secret", "model": "writer"}', "no such model"),
        ("write", b'{"topics": []}', "at least one"),
        ("write", b'{"topics": ["secret", 1]}', "topics:"),
        ("write/stream", json.dumps({"topics": [f"secret{n}" for n in range(51)]}), "too many"),
    ],
    ids=range(22),
)
def test_a_bad_body_gets_422_and_is_not_echoed(client, path, body, message):
    answer = client.post(f"/api/{path}", content=body, headers={"content-type": "application/json"})
    assert answer.status_code == 422 and message in answer.json()["detail"]
    assert "secret" not in answer.text and len(answer.text) < 150


def test_the_most_extreme_temperatures_that_are_taken_work(client):
    for temperature in (1e-30, 1e30):
        asked = {"temperature": temperature, "words": 20}
        assert client.post("/api/write", json=asked | {"topics": "dog"}).json()["essay"]
        for model in ("summarizer", "rewriter"):
            answer = client.post("/api/summarize", json=asked | {"text": ARTICLE, "model": model})
            assert answer.json()["summary"]


def test_a_batch_and_a_file_give_what_python_gives(client, summarizer, tmp_path):
    texts = [ARTICLE[: 150 * number] for number in range(20)]
    answer = client.post("/api/summarize/batch", json={"texts": texts, "words": 30}).json()
    assert answer["summaries"] == list(map(as_json, summarizer.summarize(texts, words=30)))
    (path := tmp_path / "a.md").write_text(f"# Café\n\n```\nx = 1\n```\n\n{ARTICLE}", "utf-8")
    document = client.post("/api/document?name=a.md", content=path.read_bytes()).json()
    whole = client.post("/api/summarize/file?name=a.md&words=30", content=path.read_bytes()).json()
    assert whole == as_json(summarizer.summarize(path, words=30)) | {"text": document["text"]}
    parts = {key: document[key] for key in ("text", "blocks", "pages", "format")}
    again = client.post("/api/summarize", json=parts | {"words": 30}).json()
    assert again["phrases"] == whole["phrases"]
    stated = client.post("/api/document?name=a.txt&encoding=cp1250", content=b"Price: \xa35.")
    assert stated.json()["text"] == "Price: Ł5."


def test_a_quoted_phrase_names_its_whole_sentence_so_that_cuts_can_be_shown():
    documents = [read_plain("It runs."), read_plain("Look. Sadly, the ferry is slow.")]
    reading = Reading.of(joined(documents))
    summary = quote(reading, [(2, reading.sentences[2][2:])], None)
    (phrase,) = traced(summary, documents, ["a", "b"]).phrases
    assert (phrase.text, phrase.source, phrase.sentence) == (
        "The ferry is slow.",
        (13, 31),
        (6, 31),
    )


def test_refusals_are_in_plain_words(client):
    assert client.get("/api/write").json() == {"detail": "this address takes only POST"}
    assert "/openapi.json" in client.get("/nothing").json()["detail"]
    answer = client.post("/api/write/live", json={"topics": "dog", "model": "broken"})
    assert answer.status_code == 502 and "Error" not in answer.text and "--" not in answer.text


def test_a_large_body_gets_413_whether_or_not_it_says_its_size(client):
    body = b" " * (MOST_BODY_BYTES + 1)
    for content in (body, iter([body])):
        assert client.post("/api/write", content=content).status_code == 413
    with begun(client, "/api/document?name=a.pdf", "", MOST_FILE_BYTES + 1) as connection:
        assert b" 413 " in connection.recv(100)


def test_a_client_that_leaves_in_mid_body_logs_nothing(client, caplog, capfd):
    with begun(client, "/api/summarize", "half", 1000):
        time.sleep(0.05)
    assert client.post("/api/summarize", json={"text": "It works."}).is_success
    assert caplog.text == "" == capfd.readouterr().err


@pytest.mark.parametrize("route", ["write", "write/stream", "write/live"])
def test_endless_writing_blocks_no_one_and_ends_with_its_client(client, scribe, route):
    with begun(client, f"/api/{route}", ENDLESS):
        wait_until(lambda: scribe.under_way == 1)
        assert client.post("/api/summarize", json={"text": ARTICLE}).is_success
        answer = client.post("/api/write", json={"topics": "dog", "model": "scribe"})
        assert "dog met the tide" in answer.json()["essay"] and scribe.under_way == 1
    wait_until(lambda: scribe.under_way == 0)


def test_a_search_ends_at_the_step_when_it_is_cancelled(writer, monkeypatch):
    steps, cancelled, thread = [], threading.Event(), Thread()
    step = writer.engine.generator.step

    def held(*arguments):
        steps.append(cancelled.wait(20))
        return step(*arguments)

    async def begin_and_leave():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(thread.run(writer.write, "dog"), 0.2)
        cancelled.set()
        await thread.run(int)

    monkeypatch.setattr(writer.engine.generator, "step", held)
    asyncio.run(begin_and_leave())
    assert len(steps) <= 1
    asyncio.run(thread.run(writer.write, "dog"))
    assert len(steps) > 10


def test_a_worker_process_is_replaced_when_it_is_abandoned_or_crashes():
    async def trials(pool):
        first = await pool.run(os.getpid)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(pool.run(time.sleep, 600), 0.05)
        assert await asyncio.wait_for(pool.run(os.getpid), 60) != first
        with pytest.raises(ChildProcessError):
            await pool.run(os._exit, 1)
        assert await pool.run(abs, -1) == 1

    with closing(Processes(operator.call, 1)) as pool:
        asyncio.run(trials(pool))


def test_many_long_requests_take_turns_and_only_four_hold_memory(client, scribe):
    with ExitStack() as clients:
        for _ in range(8):
            clients.enter_context(begun(client, "/api/write", ENDLESS | {"topics": ["long"]}))
        wait_until(lambda: scribe.under_way == 4)
        before = scribe.begun
        assert client.post("/api/write", json={"topics": "dog", "model": "scribe"}).is_success
        assert scribe.begun - before < 1000
    wait_until(lambda: scribe.under_way == 0)
    assert scribe.most_under_way == 4


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://example.test"},
        {"origin": "null"},
        {"host": "example.test"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_other_sites_cannot_call(client, headers):
    answer = client.post("/api/summarize", json={"text": "Hello."}, headers=headers)
    assert answer.status_code == 403 and "access-control-allow-origin" not in answer.headers


def test_off_loopback_needs_a_token_which_then_guards_the_api():
    for host, token in [("0.0.0.0", None), ("", None), ("::", None), ("0.0.0.0", "short")]:
        with pytest.raises(UserError, match="PROSEFOLD_TOKEN"):
            check_access(host, token)
    for host, token in [("127.0.0.1", None), ("::1", None), ("0.0.0.0", TOKEN)]:
        check_access(host, token)
    with serving(create_app({}, token=TOKEN)) as address, connect(address) as client:
        for given, status in [("", 401), ("Bearer wrong", 401), (f"Bearer {TOKEN}", 200)]:
            headers = {"authorization": given, "host": "container.test"}
            assert client.get("/api/models", headers=headers).status_code == status
        assert client.get("/api/health").is_success and client.get("/").is_success


def test_waiting_requests_are_batched_and_past_the_bound_get_503(caplog):
    batches, go = [], threading.Event()

    class Slow:
        engine = SimpleNamespace(counts_sentences=False, suits_workers=False)

        def stream(self, texts, **options):
            batches.append(len(texts))
            go.wait()
            if "secret" in texts:
                raise RuntimeError("secret")
            return map(Summary, texts)

    app = create_app({"slow": SummaryWorker(Slow())}, most_waiting=6)
    with serving(app) as address, connect(address) as client, ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(client.post, "/api/summarize", json={"text": f"{n}"}) for n in range(8)]
        wait_until(lambda: sum(future.done() for future in sent) == 2)
        assert client.get("/api/health").status_code == 200
        go.set()
        answers = [future.result() for future in sent]
        assert sorted(answer.status_code for answer in answers) == [200] * 6 + [503] * 2
        assert all(a.json()["summary"] == f"{n}" for n, a in enumerate(answers) if a.is_success)
        assert len(batches) <= 2
        assert client.post("/api/summarize", json={"text": "secret"}).status_code == 500
    assert "RuntimeError" in caplog.text and "secret" not in caplog.text


WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "peft", "matplotlib", "pyarrow"]))
from prosefold.cli import main
sys.exit(main(["serve", "--port", "0"]))
"""


def test_the_command_needs_no_torch_logs_no_text_and_stops_in_mid_work():
    with subprocess.Popen(
        [sys.executable, "-c", WITHOUT_TORCH],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PROSEFOLD_TOKEN": ""},
    ) as server:
        try:
            with connect(server.stdout.readline().strip()) as client:
                assert client.base_url.host == "127.0.0.1"
                assert "<title>prosefold" in client.get("/").text
                assert client.get("/api/models").json()["essay"] == ["essayist"]
                long = {"texts": [ARTICLE * 10] * 1000}
                with begun(client, "/api/summarize/batch", long) as connection:
                    answer = client.post("/api/summarize?secret", json={"text": "A secret."})
                    assert answer.json()["summary"] == "A secret."
                    server.terminate()
                    assert b" 503 " in connection.recv(100)
            assert server.stdout.read() == ""  # which ends only when its workers have too
            assert server.wait(10) == -signal.SIGTERM
        finally:
            server.kill()
