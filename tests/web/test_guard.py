import json
import os
import signal
import socket
import sys
import threading
from pathlib import Path

import pytest
from web.running import Running, eventually

from reticent.web.worker import Worker

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
ROUTES = [
    ("GET", "/"),
    ("GET", "/static/main.js"),
    ("GET", "/api/session"),
    ("POST", "/api/folders"),
    ("POST", "/api/jobs/other/catalog"),
    ("POST", "/api/quit"),
    ("GET", "/nowhere"),
]


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_no_token_a_foreign_host_or_a_foreign_origin_is_refused(workbench, method, path):
    good = {"Authorization": f"Bearer {workbench.token}"}
    for headers in [
        {},
        {"Authorization": "Bearer wröng"},
        {**good, "Host": f"elsewhere.example:{workbench.port}"},
        {**good, "Host": "127.0.0.1"},
        {**good, "Origin": "http://elsewhere.example"},
        {**good, "Origin": f"http://127.0.0.1:{workbench.port + 1}"},
        {**good, "Origin": "null"},
    ]:
        response = workbench.raw(method, path, **headers)
        assert response.status == 403, headers
        assert response.getheader("set-cookie") is None


def test_the_cookie_opens_the_page_and_no_data(workbench):
    first = workbench.raw("GET", f"/?token={workbench.token}")
    cookie = first.getheader("set-cookie").partition(";")[0]
    assert first.status == 200
    assert workbench.token not in cookie + first.body.decode()
    assert workbench.raw("GET", "/static/main.js", Cookie=cookie).status == 200
    assert workbench.raw("GET", "/api/session", Cookie=cookie).status == 403
    assert workbench.raw("GET", f"/api/session?token={workbench.token}").status == 403
    policy = first.getheader("content-security-policy")
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert first.getheader("referrer-policy") == "no-referrer"
    assert first.getheader("cache-control") == "no-store"


@linux
def test_it_listens_on_loopback_alone(workbench):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    ours = [local for _, local, _, state, *_ in sockets if state == "0A"]
    ours = [local[:8] for local in ours if int(local[9:], 16) == workbench.port]
    assert [socket.inet_ntoa(int(h, 16).to_bytes(4, sys.byteorder)) for h in ours] == ["127.0.0.1"]


@linux
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "Quit"])
def test_nothing_outlasts_it(tmp_path, examples, how):
    running = Running(tmp_path, examples / "patients.csv", "--no-browser")
    try:
        (root,) = tmp_path.iterdir()
        assert root.stat().st_mode & 0o777 == 0o700
        assert list(root.glob("*/patients.csv"))
        assert running.raw("GET", f"/?token={running.token}").status == 200
        children = running.children()
        if how == "Quit":
            running.ask("POST", "quit")
        else:
            running.process.send_signal(getattr(signal, how))
        # The pipe closes only once every process that shares it has ended.
        said = running.process.communicate(timeout=60)[0]
    finally:
        running.process.kill()
    assert children
    assert not list(tmp_path.iterdir())
    assert running.token not in said
    assert "Traceback" not in said
    assert running.process.returncode == (-9 if how == "SIGKILL" else 0)


@linux
def test_the_browser_gets_a_ticket_that_works_once(tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o700)
    running = Running(tmp_path, BROWSER=str(browser))
    try:
        eventually(lambda: opened.exists() and opened.read_text())
        ticket = opened.read_text().strip().partition("token=")[2]
        assert ticket != running.token
        assert running.raw("GET", f"/?token={ticket}").status == 200
        bearer = {"Authorization": f"Bearer {ticket}"}
        assert running.raw("POST", "/api/folders", **bearer).status == 403
        assert (
            json.loads(running.raw("GET", "/api/session", **bearer).body)["token"] == running.token
        )
        assert running.raw("GET", "/api/session", **bearer).status == 403
        assert running.raw("GET", f"/?token={ticket}").status == 403
    finally:
        running.stop()


@linux
def test_a_job_that_never_reports_is_killed_and_its_worker_replaced(tmp_path):
    upload, stuck, later = "a" * 32, "b" * 32, "c" * 32
    for folder in (upload, stuck, later):
        (tmp_path / folder).mkdir()
    # Reading a pipe that nobody writes to blocks as a kernel does.
    os.mkfifo(tmp_path / upload / "t.csv")
    worker, stop, messages = Worker(tmp_path, background=False), threading.Event(), []
    try:
        worker.start()
        first = worker._process
        request = {"values": {"tables": upload}}
        worker.run(
            {"task": "open", "folder": stuck, "request": request}, lambda _: stop.set(), stop
        )
        assert first.exitcode == -signal.SIGKILL
        job = {"task": "catalog", "folder": later, "request": {}}
        worker.run(job, messages.append, threading.Event())
        assert messages[-1]["answer"]["groups"]
    finally:
        worker.close()


def test_a_missing_file_or_extra_is_a_plain_error(cli, monkeypatch):
    assert "There is no file" in cli("ui", "absent.csv").err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[web]'" in cli("ui").err
    assert "ui" in cli("--help").out.split()
