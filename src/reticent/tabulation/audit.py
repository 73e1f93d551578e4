"""``audit`` for what ``tabulate`` releases."""

from dataclasses import replace

from reticent.core.errors import InputError
from reticent.core.findings import Findings
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.privacy.people import find_people
from reticent.privacy.roles import suggest_role
from reticent.release.subject import AuditRequest, Subject
from reticent.tabulation.assessment import audit_table
from reticent.tabulation.claim import Claim, read_claim
from reticent.tabulation.published import Published, read_published
from reticent.tabulation.records import Records, read_records


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    assert subject.manifest is not None
    request.allow("original", on="a tabulation")
    claim = read_claim(subject.manifest)
    published = read_published(read_table(subject.data), claim.names, claim.decimals)
    if request.original is None:
        return audit_table(published, claim, None)
    original = read_table(request.original, request.encoding, request.read)
    return audit_table(published, claim, _records(original, claim, published))


def _records(table: Table, claim: Claim, published: Published) -> Records:
    """The rows under the file's own labels."""
    names = table.find(claim.names, "``original``")
    amount = table.find([claim.amount], "``original``")[0] if claim.amount else None
    people = None
    if whose := table.find(claim.person, "``original``"):
        roles = {name: suggest_role(table[name]) for name in whose}
        people = find_people(table, roles, whose[0] if claim.person_named else None)
    labels = {name: listed[:-1] for name, listed in zip(names, published.labels, strict=True)}
    records = read_records(table, names, amount, people.of_row if people else None, 1, labels)
    if records.decimals != claim.decimals:
        raise InputError("``original`` is not what this table was made from: its amounts differ.")
    variables = [replace(v, name=n) for v, n in zip(records.variables, claim.names, strict=True)]
    return replace(records, variables=variables, public=claim.public)
