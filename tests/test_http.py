import csv
import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from servers import comparison_to_rate, serving
from toys import ARTICLE

from prosefold import UserError
from prosefold.lab.comparison.ratings import CRITERIA, open_ratings
from prosefold.metrics.agreement import krippendorff_alpha
from prosefold.summarize.summary import Summary
from prosefold.support.limits import MOST_BODY_BYTES
from prosefold.web.app import create_app
from prosefold.web.worker import Worker


@pytest.fixture(scope="module")
def client(summarizer, writer):
    workers = {
        "summarizer": Worker("summary", lambda: summarizer),
        "writer": Worker("essay", lambda: writer),
    }
    with serving(create_app(workers, None)) as address, connect(address) as client:
        yield client


def connect(address):
    return httpx.Client(base_url=address, timeout=60, trust_env=False)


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
        ("summarize", b'{"text": "secret", "model": "../secret"}', "no such model"),
        ("summarize", b'{"text": "secret", "model": "writer"}', "no such model"),
        ("write", b'{"topics": []}', "at least one"),
        ("write", b'{"topics": ["secret", 1]}', "topics:"),
        ("write/stream", json.dumps({"topics": [f"secret{n}" for n in range(51)]}), "too many"),
    ],
    ids=range(13),
)
def test_a_bad_body_gets_422_and_is_not_echoed(client, path, body, message):
    answer = client.post(f"/api/{path}", content=body, headers={"content-type": "application/json"})
    assert answer.status_code == 422 and message in answer.json()["detail"]
    assert "secret" not in answer.text and len(answer.text) < 150


def test_a_large_body_gets_413_whether_or_not_it_says_its_size(client):
    body = b" " * (MOST_BODY_BYTES + 1)
    assert [client.post("/api/summarize", content=c).status_code for c in (body, iter([body]))] == [
        413
    ] * 2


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


def test_waiting_requests_are_batched_and_past_the_bound_get_503(caplog):
    batches, go = [], threading.Event()

    class Slow:
        def stream(self, texts, **options):
            batches.append(len(texts))
            go.wait()
            if "secret" in texts:
                raise RuntimeError("secret")
            return map(Summary, texts)

    app = create_app({"slow": Worker("summary", Slow)}, None, most_waiting=6)
    with serving(app) as address, connect(address) as client, ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(client.post, "/api/summarize", json={"text": f"{n}"}) for n in range(8)]
        while sum(future.done() for future in sent) < 2:
            time.sleep(0.01)
        assert client.get("/api/health").status_code == 200
        go.set()
        answers = [future.result() for future in sent]
        assert sorted(answer.status_code for answer in answers) == [200] * 6 + [503] * 2
        assert all(a.json()["summary"] == f"{n}" for n, a in enumerate(answers) if a.is_success)
        assert len(batches) <= 2
        assert client.post("/api/summarize", json={"text": "secret"}).status_code == 500
    assert "RuntimeError" in caplog.text and "secret" not in caplog.text


def test_the_command_prints_its_address_and_logs_no_text():
    command = [sys.executable, "-m", "prosefold", "serve", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            with connect(server.stdout.readline().strip()) as client:
                assert (
                    client.base_url.host == "127.0.0.1"
                    and "<title>prosefold" in client.get("/").text
                )
                assert client.get("/api/models").json()["essay"] == ["writer", "writer-lm"]
                assert client.post("/api/summarize?secret", json={"text": "A secret."}).is_success
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stdout.read() == ""
    assert server.returncode == 0


def test_ratings_are_blind_survive_a_restart_and_a_cut_line_and_export(tmp_path):
    folder, criteria = comparison_to_rate(tmp_path), CRITERIA["essay"]
    orders = []
    for rater in ("ann", "=bo"):
        with (
            open_ratings(folder) as ratings,
            serving(create_app({}, ratings)) as address,
            connect(address) as client,
        ):
            with pytest.raises(UserError, match="another server"), open_ratings(folder):
                pass
            answer, order = client.post("/api/rate/next", json={"rater": rater}), []
            while item := answer.json()["item"]:
                assert "alpha" not in answer.text and len(answer.json()["nearest"]) == 10
                order.append(item)
                scores = dict.fromkeys(criteria, 5 if "otter." in answer.json()["text"][:11] else 2)
                body = {"rater": rater, "item": item}
                assert (
                    client.post("/api/rate", json=body | {"scores": {"fluency": 3}}).status_code
                    == 422
                )
                answer = client.post("/api/rate", json=body | {"scores": scores})
            orders.append(order)
            tables = [client.get(f"/api/rate/{name}.csv").content for name in ("ratings", "means")]
        with (folder / "ratings.jsonl").open("a") as file:
            file.write('\n{"format": 1, "ra')
    rows, means = (list(csv.DictReader(t.decode("utf-8-sig").splitlines())) for t in tables)
    assert orders[0] != orders[1] and sorted(orders[0]) == sorted(orders[1])
    assert len(rows) == 12 and {row["rater"] for row in rows} == {"ann", "'=bo"}
    assert "'=SUM(A1)" in {row["text"] for row in rows}
    by_system = {row["system"]: float(row["fluency"]) for row in means}
    assert (by_system["alpha"], by_system["beta"], float(means[-1]["fluency"])) == (2, 3.5, 1)


def test_krippendorffs_alpha_on_his_own_example():
    """From "Computing Krippendorff's Alpha-Reliability": four raters, with gaps."""
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    assert krippendorff_alpha([list(map(int, unit)) for unit in units]) == pytest.approx(
        0.849, abs=5e-4
    )
    assert krippendorff_alpha([[3], [4]]) is None
