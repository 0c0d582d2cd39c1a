"""A stand-in for the model hub, on this machine."""

import json
import threading
from contextlib import contextmanager, suppress
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants, hf_api

COMMIT = "a" * 40


class Hub(ThreadingHTTPServer):
    """It has each of `folders` as `tiny/NAME`. Weights stop halfway unless `flowing` is set."""

    def __init__(self, folders):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folders, self.fetched, self.is_down = folders, [], False
        self.flowing = threading.Event()
        self.flowing.set()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        parts = self.path.partition("?")[0].strip("/").split("/")
        api = parts[0] == "api"
        folder = self.server.folders.get(parts[3 if api else 1])
        if self.server.is_down or not folder:
            self.send_error(503 if folder else 404)
            return b""
        files = [{"rfilename": p.name, "size": p.stat().st_size} for p in folder.iterdir()]
        tree = [{"type": "file", "path": f["rfilename"], "oid": COMMIT, **f} for f in files]
        about = tree if "tree" in parts else {"id": "tiny", "sha": COMMIT, "siblings": files}
        body = json.dumps(about).encode() if api else (folder / parts[-1]).read_bytes()
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.server.fetched.append(self.path.rpartition("/")[2])
        body = self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2])
            if self.path.endswith(".safetensors"):
                self.server.flowing.wait()
            if not self.server.is_down:
                self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *arguments):
        pass


@contextmanager
def stand_in_hub(folders, cache, monkeypatch):
    """Within it, the hub's client asks nothing of any other address."""
    with Hub(folders) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10_000)
        try:
            yield hub
        finally:
            hub.flowing.set()
            hub.shutdown()
