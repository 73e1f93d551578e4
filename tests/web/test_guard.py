import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from tests.web.running import Running, eventually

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


def stuck_job(running, root):
    """Reading a pipe that nobody writes to blocks as a kernel does."""
    upload = running.new_upload()
    os.mkfifo(root / upload / "t.csv")
    request = json.dumps({"values": {"tables": upload}})
    bearer = f"Bearer {running.token}"
    job = running.begin("POST", "/api/jobs/table/open", request, Authorization=bearer)
    assert any(b"Reading" in line for line in job)
    return job


@linux
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "Quit"])
def test_nothing_outlasts_it(tmp_path, examples, how):
    running = Running(tmp_path, examples / "patients.csv", "--no-browser")
    try:
        (root,) = tmp_path.iterdir()
        assert root.stat().st_mode & 0o777 == 0o700
        assert list(root.glob("*/patients.csv"))
        assert running.raw("GET", f"/?token={running.token}").status == 200
        jobs = [stuck_job(running, root)] if how in ("SIGTERM", "SIGKILL") else []
        children = running.children()
        if how == "Quit":
            running.ask("POST", "quit")
        else:
            running.process.send_signal(getattr(signal, how))
        # The pipe closes only once every process that shares it has ended.
        said = running.process.communicate(timeout=60)[0]
        for job in jobs:
            job.close()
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
def test_a_job_that_never_reports_is_killed_on_hanging_up_and_its_worker_replaced(workbench):
    job = stuck_job(workbench, next(workbench.temporary.iterdir()))
    before = set(workbench.children())
    job.close()
    eventually(lambda: before - set(workbench.children()), seconds=30)
    assert workbench.job("catalog", lane="table")["groups"]


def test_a_missing_file_or_extra_is_a_plain_error(cli, monkeypatch):
    assert "There is no file" in cli("ui", "absent.csv").err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[web]'" in cli("ui").err
    assert "ui" in cli("--help").out.split()
