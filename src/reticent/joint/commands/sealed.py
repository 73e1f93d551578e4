"""``joint keygen``, ``encrypt``, ``add`` and ``decrypt``: totals by encrypted files."""

from pathlib import Path
from typing import Annotated, Any, Literal

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted
from reticent.core.options import Names, Option, split_names
from reticent.core.publish import Output, PathLike, publish
from reticent.core.shares import ShareLike
from reticent.io.settings import cell_by_cell
from reticent.io.tables import read_table
from reticent.joint.commands import options as option
from reticent.joint.commands.results import Document
from reticent.joint.net.identity import spaced
from reticent.joint.paillier.cipher import PrivateKey
from reticent.joint.paillier.files import KeyFile, Request, read_key, read_request, read_sealed
from reticent.joint.terms.agreement import MAX_ROWS
from reticent.joint.terms.schema import declared_fields
from reticent.release.command import Encoding, Reading, command
from reticent.release.results import Product, Result

RequestFile = Annotated[
    PathLike, Option("The key holder's request.", metavar="REQUEST", takes="file", reads=True)
]


class Decrypted(Product):
    """A table, or for a regression the model."""

    needs_output = False
    private = True


@command
def joint_keygen(
    task: Annotated[Literal["sum", "itemsets", "regress"], Option("What to find.", metavar="TASK")],
    *,
    name: option.As,
    parties: Annotated[Names, Option("Who will send statistics.", metavar="NAMES", repeat=True)],
    bounds: option.Bounds = None,
    categories: option.Categories = None,
    target: Annotated[
        str | None, Option("The column that regress predicts.", takes="column")
    ] = None,
    items: Annotated[
        Any, Option("For itemsets: every item, one a line.", metavar="FILE", reads=True)
    ] = None,
    support: Annotated[
        ShareLike | None,
        Option("For itemsets: the least that is frequent.", metavar="1%|N", takes="share"),
    ] = None,
    max_length: Annotated[
        int | None, Option("For itemsets: the most items in one. Default: 2.", least=1, most=20)
    ] = None,
    max_rows: option.MaxRows = MAX_ROWS,
    folder: Annotated[PathLike, Option("Where to write both files.", metavar="DIR")] = ".",
) -> Result:
    """Write NAME.paillier.key, which stays with you, and NAME.request.json, for the others.

    Examples
    --------
    >>> files = reticent.joint_keygen(
    ...     "sum", name="ministry", parties="north,south", bounds={"height_cm": "100:250"}
    ... )
    """
    if not name or Path(name).name != name:
        raise UsageError("``name`` takes a plain name. ``folder`` says where the files go.")
    if task == "itemsets":
        from reticent.io.baskets.files import read_items

        if items is None or support is None or bounds or categories or target:
            raise UsageError("itemsets needs ``items`` and ``support``, and takes no columns.")
        terms = {"items": read_items(items), "support": str(support), "max_length": max_length or 2}
    elif items is not None or support is not None or max_length:
        raise UsageError("``items``, ``support`` and ``max_length`` are for itemsets.")
    else:
        terms = {"columns": _columns(task, bounds, categories, target)}
    secret, public = (Path(folder) / f"{name}.{end}" for end in ("paillier.key", "request.json"))
    if secret.exists() or public.exists():
        raise UsageError(f"{secret} or its request exists, and a key is never replaced.")
    key, members = PrivateKey.generate(), split_names(parties)
    head = {"task": task, "key_holder": name, "parties": members, "max_rows": max_rows}
    request = Request({**head, **terms, "modulus": f"{key.public.modulus:x}"})
    outputs = [Output(secret, KeyFile(key, request).write, True), Output(public, request.write)]
    publish(outputs, force=False)
    verdict = Note(f"Keep {secret} secret. Send {public} to the parties and the adder.", "good")
    facts = {"key": str(secret), "request": str(public), "fingerprint": request.fingerprint}
    return Result(Findings("Request", verdict, [_terms(request)], facts))


def _columns(task: str, bounds: Any, categories: Any, target: str | None) -> list[dict[str, Any]]:
    """With the target last."""
    fields, last = declared_fields(bounds, categories, []), (target or "").casefold()
    names = [field.name.casefold() for field in fields]
    if len(set(names)) < len(names):
        raise UsageError("A column is described twice. Give it bounds or categories, once.")
    if (task == "regress") != bool(target) or (target and last not in names):
        raise UsageError("regress, and only regress, needs ``target COL``, with ``bounds`` for it.")
    return [field.to_dict() for field in sorted(fields, key=lambda f: f.name.casefold() == last)]


def _terms(request: Request) -> Section:
    rows = [
        ("Task", request.task),
        ("Parties", ", ".join(request.parties)),
        ("Fingerprint", spaced(request.fingerprint)),
        *((field.name, field.words) for field in request.totals.fields),
    ]
    notes = [
        f"{request.holder} learns, over all parties together, {request.totals.opens}. Small "
        "counts are not withheld.",
        f"Each party's file goes to the one who adds them, and never to {request.holder}, who "
        "could read it. Those two must not collude.",
        "Confirm the fingerprint with the key holder by another route, such as a call.",
    ]
    return Section("Request", [Grid(rows), *map(Note, notes)])


@command
def joint_encrypt(
    request: RequestFile,
    *,
    name: option.As,
    data: Annotated[Any, Option("Your table or baskets.", metavar="FILE", reads=True)],
    encoding: Encoding = None,
    read: Reading = None,
) -> Document:
    """Encrypt your statistics for a request. Send the file to whoever adds them.

    Examples
    --------
    For the request that the example of `joint_keygen` writes:

    >>> for name in ["north", "south"]:
    ...     reticent.joint_encrypt(
    ...         "ministry.request.json", name=name, data="examples/patients.csv"
    ...     ).save(f"{name}.sealed")
    """
    terms, own = read_request(request), data
    if terms.task == "itemsets":
        from reticent.io.baskets.files import BasketSource

        own = BasketSource(encoding=encoding, read=cell_by_cell(read)).open(data)
    else:
        own = read_table(data, encoding, cell_by_cell(read))
    sealed = terms.encrypt(name, own)
    text = f"Encrypted {counted(terms.totals.size, 'statistic')} of {counted(len(own), 'row')}."
    sections = [
        _terms(terms),
        *([Section("Your data", list(map(Note, own.notes)))] if own.notes else []),
    ]
    facts = {"fingerprint": terms.fingerprint, "ciphertexts": len(sealed.ciphertexts)}
    return Document(Findings("Encrypted", Note(text, "good"), sections, facts), sealed)


@command
def joint_add(
    request: RequestFile,
    *files: Annotated[Any, Option("Every party's encrypted file.", metavar="FILE", reads=True)],
) -> Document:
    """Add every party's encrypted statistics, without reading them.

    Examples
    --------
    Of the files that the example of `joint_encrypt` saves:

    >>> total = reticent.joint_add("ministry.request.json", "north.sealed", "south.sealed")
    >>> total.save("total.sealed")
    """
    terms = read_request(request)
    total = terms.add(list(map(read_sealed, files)))
    text = f"Added {', '.join(total.parties)}. Send {terms.holder} this total alone, and only once."
    return Document(Findings("Total", Note(text, "good"), facts={"parties": total.parties}), total)


@command
def joint_decrypt(
    total: Annotated[
        Any, Option("What 'joint add' wrote.", metavar="TOTAL", takes="file", reads=True)
    ],
    *,
    key: Annotated[PathLike, Option("Your Paillier key.", metavar="FILE", reads=True, secret=True)],
) -> Decrypted:
    """Decrypt the total of all parties, and finish its task.

    Examples
    --------
    Of the total that the example of `joint_add` saves:

    >>> reticent.joint_decrypt("total.sealed", key="ministry.paillier.key").save("sums.csv")
    """
    found = read_key(key).finish(read_sealed(total))
    findings = Findings("Total", Note(found.verdict, "good"), found.sections, found.facts)
    return Decrypted(findings, found.data)
