"""Every command's ordinary job. CI also runs this file at the lowest versions that we allow."""

import json
from pathlib import Path

import pytest

from benchmarks.workloads import JOBS
from reticent.cli.main import main
from tests.other_jobs import OTHER_JOBS


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@pytest.mark.parametrize("job", [*JOBS, *OTHER_JOBS], ids=lambda job: job.title)
def test_a_job_prints_its_json_and_nothing_else(job, inputs, monkeypatch, capfd):
    """Captured below Python, where a library's compiled code may print too."""
    job.prepare(inputs, 300)
    monkeypatch.chdir(inputs)
    monkeypatch.setenv("RETICENT_DEBUG", "1")
    job.start_ledger()
    capfd.readouterr()
    assert main([*job.words, "--json", "--force"]) == 0
    assert json.loads(capfd.readouterr().out)
    if "-o" in job.words:
        assert Path(job.words[job.words.index("-o") + 1]).stat().st_size
