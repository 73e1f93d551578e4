"""``text sanitize``: remove secret terms and their variants, and check that they are gone."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, counted
from reticent.core.manifest import Guarantee
from reticent.core.options import Data, Key, Option, Seed
from reticent.core.progress import progress
from reticent.release.command import Encoding, Reading, command
from reticent.release.safeguards import require_verified
from reticent.text.commands.options import Kept, Pseudonymized, SpansFile, TextColumns, TextInput
from reticent.text.io.corpus import ID, Selection, leaves
from reticent.text.io.document import TEXT, Document
from reticent.text.io.files import read_terms
from reticent.text.release import TextJob, TextRelease
from reticent.text.sanitizing import Secrets
from reticent.text.scan import scan
from reticent.text.verify import Spelled

GUARANTEE = Guarantee(
    "checked",
    "No secret term occurs as whole words, in any letter case, accents, spacing or punctuation. "
    "The common variants that were looked for are gone too: endings, initials and single typos.",
    "Reads or searches the text for the secret terms.",
    [
        "Synonyms, translations, descriptions, and a term inside a longer word.",
        "Irregular inflections, typos in short words, and look-alike letters of other scripts.",
        "Guessing a term from what stands around its gap, or from an ordinary word that was "
        "removed for resembling it.",
        "Identifiers that are not among the terms: text redact looks for those.",
    ],
)


@command
def text_sanitize(
    source: TextInput = None,
    *,
    secrets: Annotated[
        Data,
        Option("The terms, one a line, or 'term -> what to say'.", metavar="FILE", reads=True),
    ],
    column: TextColumns = None,
    spans: SpansFile = None,
    keep: Kept = None,
    pseudonymize: Pseudonymized = None,
    encoding: Encoding = None,
    read: Reading = None,
    key: Key = None,
    seed: Seed = None,
    text: str | None = None,
) -> TextRelease:
    """Remove secret terms in any case, spacing, inflection or near spelling, and verify that.

    Examples
    --------
    >>> reticent.text_sanitize("examples/notes.jsonl", secrets=["asthma"]).save("clean.jsonl")
    """
    search = Secrets.parse(read_terms(secrets, "``secrets``"))
    selection = Selection(column, keep, pseudonymize, None, encoding, read)
    job = TextJob.open(source, text, selection, spans=spans, key=key, seed=seed)
    if job.corpus.dates:
        raise UsageError("``read dates=`` does not apply: sanitizing reads no dates. Leave it out.")
    for document, found in job.watched(scan(job.corpus.documents, search)):
        job.add(document, found, list(map(search.edits, found)))

    progress("Verifying")
    coded = job.corpus.having("pseudonymize")
    count = holding(job.draft.documents(), search, coded, named=job.corpus.keeps_names)
    require_verified(
        [f"{counted(count, 'document')} would still show a secret term."] if count else [],
        "Check that no stand-in spells one, and nothing that ``keep`` names holds one.",
    )
    total = job.tally.kinds.total()
    verdict = (
        f"Verified: no secret term is left in {counted(job.tally.documents, 'document')}. "
        + (f"{counted(total, 'mention')} went." if total else "None was there: check the list.")
    )
    note = Note(verdict, "good" if total else "warning")
    findings = Findings("Sanitized text", note, [job.tally.section()])
    manifest = job.manifest("text sanitize", "terms", GUARANTEE)
    return TextRelease(job, findings, manifest, [job.tally.passages()])


def holding(
    released: Iterable[Document], secrets: Secrets, coded: list[str], *, named: bool
) -> int:
    """How many documents show a secret, in their text or beside it. Random codes do not count."""

    def whole() -> Iterator[Document]:
        headers: set[str] = set()
        for document in released:
            texts = [*document.texts.values(), str(document.id) if named else ""]
            for name in document.fields.keys() - coded:
                # Not as JSON, where the n of a line break would join the next word.
                inner = list(leaves(document.fields[name], name))
                texts += {text for path, cell in inner for text in (*path[1:], cell)}
            texts += {*document.texts, *document.fields} - headers - {TEXT, ID}
            headers.update(document.texts, document.fields)
            yield Document(None, {str(n): text for n, text in enumerate(texts)})

    spelled = Spelled(term.text for term in secrets.terms)
    return sum(
        any(found) or any(map(spelled.occur_in, document.texts.values()))
        for document, found in scan(whole(), secrets)
    )
