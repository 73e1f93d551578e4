"""What the release step holds every command to."""

import shutil
import sys
from pathlib import Path

import pytest

from benchmarks.workloads import JOBS, Job
from reticent.catalog import AUDITORS, load_command
from reticent.core.findings import Findings, Note
from reticent.core.manifest import Guarantee, Manifest, read_manifest
from reticent.core.options import parameters
from reticent.core.randomness import Randomness
from reticent.release import safeguards
from reticent.release.results import Release
from reticent.release.safeguards import running

SIZE = 300
HEIGHT = "people.csv -o out.csv --columns height --bounds height=140:210"
#: Methods that draw in a way of their own.
OTHERS = [
    Job("perturb --privacy", f"perturb {HEIGHT} --privacy 50%"),
    Job("tabulate --method round", "tabulate firms.csv --rows job --method round -o out.csv"),
]
#: For each command, an option that changes what is released.
ANOTHER_OPTION = {
    "anonymize": "--k 6",
    "mask": "--k 6",
    "perturb": "--keep sex",
    "baskets hide": "--support 2%",
    "baskets randomize": "--epsilon 4",
    "baskets anonymize": "--k 6",
    "text redact": "--replace mask",
    "text generalize": "--k 6",
    "text sanitize": "--keep id",
    "graph anonymize": "--k 6",
    "tabulate": "--min-count 6",
}
SEEDED = [
    job
    for job in [*JOBS, *OTHERS]
    if job.command in AUDITORS
    and job.title != "tabulate"  # Suppression draws nothing.
    and any(parameter.name == "seed" for parameter in parameters(load_command(job.command)))
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@pytest.fixture
def streams(monkeypatch):
    """The secrets of the streams that are drawn from."""
    used, words = set(), Randomness.words

    def watched(self, shape):
        used.add(self._secret)
        return words(self, shape)

    monkeypatch.setattr(Randomness, "words", watched)
    return used


@pytest.mark.parametrize("job", SEEDED, ids=lambda job: job.title)
def test_a_keyed_seed_repeats_only_for_the_same_data_and_options(cli, made, streams, job):
    job.prepare(made, SIZE)
    shutil.copytree(made, Path.cwd(), dirs_exist_ok=True)
    output = Path(job.words[job.words.index("-o") + 1])

    def run(*more):
        streams.clear()
        words = job.words
        if more and more[0] in words:
            del words[words.index(more[0]) : words.index(more[0]) + 2]
        done = cli(*words, *more, "--seed", 1, "--key", "secret.key", "--force")
        assert done.code == 0, done.err
        return set(streams), output.read_bytes()

    first, released = run()
    assert first
    assert run() == (first, released)
    assert not first & run(*ANOTHER_OPTION[job.command].split())[0]
    for path in map(Path, job.inputs):
        whole = path.read_bytes()
        path.write_bytes(b"".join(whole.splitlines(keepends=True)[:-1]))
        drawn, changed = run()
        assert changed == released or not first & drawn, path
        path.write_bytes(whole)


@pytest.mark.parametrize("job", SEEDED, ids=lambda job: job.title)
def test_rows_leave_in_an_order_that_the_source_does_not_decide(cli, made, job):
    job.prepare(made, SIZE)
    shutil.copytree(made, Path.cwd(), dirs_exist_ok=True)
    output, runs = Path(job.words[job.words.index("-o") + 1]), []
    for _ in range(2):
        assert cli(*job.words, "--force").code == 0
        runs.append(output.read_text().splitlines())
    if job.command != "tabulate":
        assert sum(one == other for one, other in zip(*runs, strict=False)) < len(runs[0]) / 2


@pytest.mark.parametrize(
    ("kind", "randomness", "skipped"),
    [("none", Randomness(1, b"key"), "bound_randomness"), ("checked", Randomness(), "verified")],
)
def test_a_release_refuses_data_that_skipped_a_safeguard(kind, randomness, skipped):
    manifest = Manifest("mask", "round", Guarantee(kind, "", ""))
    with running("mask", {}), pytest.raises(AssertionError, match=skipped):
        Release(Findings("", Note("")), None, manifest, randomness, original=None)


@pytest.mark.parametrize("job", SEEDED, ids=lambda job: job.title)
def test_a_breach_writes_nothing(cli, made, monkeypatch, job):
    job.prepare(made, SIZE)
    shutil.copytree(made, Path.cwd(), dirs_exist_ok=True)
    output = Path(job.words[job.words.index("-o") + 1])
    load_command(job.command)
    gate = safeguards.require_verified
    for module in list(sys.modules.values()):
        if vars(module).get("require_verified") is gate:
            monkeypatch.setattr(module, "require_verified", lambda *_: gate(["A breach."]))
    done = cli(*job.words)
    if done.code:
        assert ("A breach." in done.err, output.exists()) == (True, False)
    else:
        assert read_manifest(output).guarantee.kind != "checked"
