"""A workbench started as a user starts it, and a client that asks as its page does."""

import http.client
import io
import json
import os
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from urllib.parse import quote, urlsplit


class Running:
    def __init__(self, temporary, *words, **environment):
        self.temporary = temporary
        self.process = subprocess.Popen(
            [sys.executable, "-m", "reticent", "ui", *map(str, words)],
            env={**os.environ, "TMPDIR": str(temporary), **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.link = re.search(r"http\S+", self.process.stdout.readline())[0]
        self.port, self.token = urlsplit(self.link).port, self.link.partition("token=")[2]

    def stop(self):
        self.process.terminate()
        return self.process.communicate(timeout=60)[0]

    def begin(self, method, path, body=None, **headers):
        """A response to read as it comes. Closing it hangs up."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, body, {**named, "Connection": "close"})
        return connection.getresponse()

    def raw(self, *request, **headers):
        with self.begin(*request, **headers) as response:
            response.body = response.read()
        return response

    def ask(self, method, path, body=None, **headers):
        return self.raw(
            method, f"/api/{path}", body, Authorization=f"Bearer {self.token}", **headers
        )

    def new_upload(self):
        return json.loads(self.ask("POST", "folders").body)["folder"]

    def send(self, name, content, folder=None):
        return self.ask(
            "PUT", f"folders/{folder or self.new_upload()}?name={quote(name, '')}", content
        )

    def upload(self, *paths):
        folder = self.new_upload()
        for path in paths:
            assert self.send(path.name, path.read_bytes(), folder).status == 200
        return folder

    def job(self, task, lane="other", **request):
        """The job's last answer, or its error."""
        lines = self.ask("POST", f"jobs/{lane}/{task}", json.dumps(request)).body.splitlines()
        messages = [json.loads(line) for line in lines]
        return [m.get("answer", m) for m in messages if "answer" in m or "error" in m][-1]

    def run(self, command, **values):
        return self.job("run", command=command, values=values)

    def fetch(self, answer, label, into):
        """Save a download into a new folder, unpacked."""
        (item,) = [item for item in answer["downloads"] if item["label"] == label]
        content = self.ask("GET", f"folders/{item['folder']}").body
        into.mkdir()
        if item["name"].endswith(".zip"):
            zipfile.ZipFile(io.BytesIO(content)).extractall(into)
        else:
            (into / item["name"]).write_bytes(content)
        return sorted(into.iterdir())

    def children(self):
        """The seconds of CPU that each child process has used."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                fields = path.read_text().rpartition(")")[2].split()
            except OSError:
                continue
            if int(fields[1]) == self.process.pid:
                ticks = int(fields[11]) + int(fields[12])
                found[int(path.parent.name)] = ticks / os.sysconf("SC_CLK_TCK")
        return found


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)
