"""What an audit has found so far."""

from dataclasses import dataclass, field
from typing import Any

from reticent.core.findings import Attack, Note, Section, Tone, with_bands

_BASELINE = (
    "The baseline is what a guess achieves without the release, or without the attack's insight. "
    "Only the gap above it is the attack's gain."
)


@dataclass
class Record:
    #: Whether rates that were measured on private data may be shared.
    rates_shareable: bool
    facts: dict[str, Any] = field(default_factory=dict)
    attacks: list[Attack] = field(default_factory=list)
    #: What the verdict must say, and what the attacks' section should.
    alarms: list[Note] = field(default_factory=list)
    remarks: list[Note] = field(default_factory=list)

    def attack(
        self,
        key: str,
        words: tuple[str, str, str],
        success: float,
        baseline: float,
        *,
        public: bool = False,
        **details: Any,
    ) -> None:
        """``words`` is the attack's name, what the attacker knows, and what success is a share of.

        A ``public`` attack needs nothing but the release.
        """
        success, baseline = min(float(success), 1), min(float(baseline), 1)
        shareable = public or self.rates_shareable
        self.attacks.append(Attack(*words, success, baseline, shareable=shareable))
        found = {"attack": key, "success": success, "baseline": baseline, **details}
        self.facts.setdefault("attacks", []).append(found)

    def alarm(self, text: str, tone: Tone = "warning", *, public: bool = False) -> None:
        """Unless ``public``, the text takes nothing from the original but percentages."""
        self.alarms.append(self._note(text, tone, public))

    def remark(self, text: str, *, public: bool = False) -> None:
        self.remarks.append(self._note(text, "plain", public))

    def _note(self, text: str, tone: Tone, public: bool) -> Note:
        return Note(text, tone, shareable=public or self.rates_shareable, coarse=with_bands(text))

    def section(self) -> Section:
        key = [Note(_BASELINE, shareable=True)] if self.attacks else []
        return Section("Attacks", [*self.attacks, *key, *self.remarks])
