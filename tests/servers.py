"""A server in this process, and a small comparison for it to have rated."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from toys import stories, write_corpus

import prosefold


@contextmanager
def serving(app):
    """Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def comparison_to_rate(folder):
    """Two inputs, each with the nearest training essay and two systems' outputs."""
    for split, count in {"train": 20, "test": 2}.items():
        write_corpus(
            folder / "data" / f"{split}.csv", stories(count, count), ("id", "topics", "essay")
        )
    (folder / "alpha.txt").write_text("=SUM(A1)\nA <script>alert(1)</script> lynx.\n")
    (folder / "beta.txt").write_text("One otter.\nTwo otters.\n")
    outputs = {name: folder / f"{name}.txt" for name in ("alpha", "beta")}
    prosefold.compare([], data=folder / "data", out=folder / "table", outputs=outputs, quiet=True)
    return folder / "table"
