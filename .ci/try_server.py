"""Starts an installed `prosefold serve`, and asks it for its page, a summary and its models."""

import http.client
import json
import subprocess
import sys
from importlib.metadata import files

assert {"py.typed", "LICENSE"} <= {file.name for file in files("prosefold")}
command = [sys.argv[1], "serve", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        address = server.stdout.readline().strip().removeprefix("http://")
        connection = http.client.HTTPConnection(address, timeout=60)
        for method, path, body, expected in [
            ("GET", "/", None, b"<title>prosefold"),
            ("GET", "/essay.js", None, b"essayCard"),
            ("POST", "/api/summarize", json.dumps({"text": "It works."}), b'"summary":"It works."'),
            ("GET", "/api/models", None, b'"essayist"'),
        ]:
            connection.request(method, path, body, {"content-type": "application/json"})
            assert expected in connection.getresponse().read(), path
    finally:
        server.terminate()
