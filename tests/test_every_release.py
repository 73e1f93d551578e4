"""What the release step holds every command to."""

import shutil
from pathlib import Path

import pytest

from benchmarks.workloads import JOBS, Job
from reticent.catalog import AUDITORS, load_command
from reticent.core.findings import Findings, Note
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.options import parameters
from reticent.core.randomness import Randomness
from reticent.release.results import Release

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


def test_a_release_refuses_randomness_that_was_not_bound():
    manifest = Manifest("mask", "round", Guarantee("none", "", ""))
    with pytest.raises(AssertionError, match="bound_randomness"):
        Release(Findings("", Note("")), None, manifest, Randomness(1, b"key"), original=None)
