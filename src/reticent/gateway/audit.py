"""``audit POLICY.toml``: attack a policy as its analysts could. The real ledger is not touched."""

import math
from pathlib import Path
from typing import Any

from reticent.core.errors import UsageError
from reticent.core.findings import Attack, Findings, Grid, Note, Section, counted, percent
from reticent.core.options import split_names
from reticent.gateway import attacks, summary
from reticent.gateway.fields import Field
from reticent.gateway.fit import misfits
from reticent.gateway.gateway import Session
from reticent.gateway.policy import Policy, read_policy
from reticent.gateway.store import Store
from reticent.privacy.ledger import Ledger
from reticent.release.subject import AuditRequest, Subject

_MOST_TARGETS = 3
_MOST_KNOWN = 20
#: How far an attack on noisy answers must beat a guess to be more than luck.
_MARGIN = 0.25


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    request.allow("quasi", "sensitive", on="a policy")
    policy = read_policy(Path(subject.data))
    with attacks.scratch_ledger() as ledger:
        wanted = split_names(request.sensitive, policy.schema.main.fields)
        return _audit(_widest_session(policy, ledger, wanted), request)


def _audit(session: Session, request: AuditRequest) -> Findings:
    policy = session.policy
    blocks: list[Any] = []
    results = []
    for target in _targets(session, request):
        known = _known(session, target, request)
        outcome = attacks.attack(session, target, known, request.randomness)
        if outcome is None:
            blocks.append(Note(f"Not attacked: {target.name}, since nobody stands out.", "warning"))
            continue
        what = (
            f"{target.name} to within 1%" if target.kind == "number" else f"a fact of {target.name}"
        )
        measure = f"{counted(outcome.victims, 'victim')}: {what}"
        knows = f"The victim's {', '.join(field.name for field in known)}"
        for name, share in outcome.success.items():
            blocks.append(Attack(name, knows, measure, share, outcome.baseline))
            results.append(
                {
                    "attack": name,
                    "column": target.name,
                    "success": share,
                    "baseline": outcome.baseline,
                }
            )
    if not results:
        raise UsageError(
            "Nobody stands out by the columns that the attacker knows, so there is nobody to "
            "attack. Name others with ``quasi`` and ``sensitive``."
        )
    tables = policy.schema.tables.values()
    if others := [t.name for t in tables if not t.public and t is not policy.schema.main]:
        blocks.append(Note(f"Not attacked: the tables {', '.join(others)}.", "warning"))
    verdict = _verdict(policy, results)
    budget = summary.amounts(attacks.pooled_budget(session).facts())
    assumed = [
        ("Attacker", f"{session.analyst.name}, for the purpose {session.purpose}"),
        ("Budget", f"All that the analysts have together, on each victim: {budget}"),
        ("Victims", "People who stand alone by the columns that the attacker knows"),
    ]
    sections = [
        Section("Attacks", blocks),
        summary.promise(policy),
        Section("Assumed", [Grid(assumed)]),
    ]
    if notes := misfits(policy):
        sections.append(Section("Cells", notes))
    broken = verdict.tone == "bad"
    return Findings("Audit", verdict, sections, {"attacks": results, "broken": broken}, broken)


def _widest_session(policy: Policy, ledger: Ledger, wanted: list[str]) -> Session:
    """The analyst and purpose with the most columns."""
    store = Store()
    sessions = [
        Session(policy, store, ledger, analyst, purpose)
        for analyst in policy.analysts.values()
        for purpose in analyst.purposes
    ]

    def reach(session: Session) -> tuple[int, int]:
        named = {name.casefold() for name in session.fields} & set(map(str.casefold, wanted))
        return len(named), len(session.fields)

    widest = max(sessions, key=reach, default=None)
    if widest is None or len(widest.fields) < 2:
        raise UsageError("No analyst may use two columns yet, so there is nothing to attack.")
    return widest


def _targets(session: Session, request: AuditRequest) -> list[Field]:
    if request.sensitive:
        return [session.field(name) for name in split_names(request.sensitive, session.fields)]
    exact = session.policy.exact
    known = split_names(request.quasi, session.fields) or (exact.known if exact else ())
    folded = {name.casefold() for name in [*known, session.policy.schema.main.person or ""]}
    secret = [field for field in session.fields.values() if field.name.casefold() not in folded]
    numbers = [field for field in secret if field.kind == "number" and (exact or field.bounds)]
    if found := numbers or [field for field in secret if field.kind != "number"]:
        return found[-_MOST_TARGETS:]
    raise UsageError("Name the column that an attacker wants, with ``sensitive``.")


def _known(session: Session, target: Field, request: AuditRequest) -> list[Field]:
    exact = session.policy.exact
    public = [name for name in exact.known if name in session.fields] if exact else []
    names = split_names(request.quasi, session.fields) or public or list(session.fields)
    if known := [field for field in map(session.field, names) if field != target]:
        return known[:_MOST_KNOWN]
    raise UsageError("Name the other columns that an attacker knows, with ``quasi``.")


def _verdict(policy: Policy, results: list[dict[str, Any]]) -> Note:
    if policy.exact:
        worst = max(results, key=lambda result: result["success"])
    else:
        worst = max(results, key=lambda result: result["success"] - result["baseline"])
    share, gain = worst["success"], worst["success"] - worst["baseline"]
    name, column = worst["attack"].lower(), worst["column"]
    found = f"{name} recovered '{column}' for {percent(share)} of the victims"
    if policy.exact and share:
        return Note(f"Broken: {found}. Use auditing, or take out [exact].", "bad")
    if not policy.exact and gain > _MARGIN:
        is_broken = share >= 0.9
        lead = "Broken" if is_broken else "Weak"
        return Note(f"{lead}: {found}. Lower the budget.", "bad" if is_broken else "warning")
    if policy.exact and not policy.exact.auditing:
        return Note("These attacks failed, but without auditing others may not.", "warning")
    if not policy.exact and policy.accounts.total.epsilon == math.inf:
        return Note("These attacks failed, but an unlimited budget guarantees nothing.", "warning")
    return Note("No attack did clearly better than a guess.", "good")
