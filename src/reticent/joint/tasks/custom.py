"""``custom``: an agreement for a program that the parties wrote, and run through ``connect``."""

from dataclasses import dataclass
from typing import Annotated, Any, NoReturn

from reticent.core.errors import UsageError
from reticent.core.options import Option
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import Needs, Task
from reticent.joint.terms.agreement import Agreement

_ELSEWHERE = "A custom task runs from the parties' own Python program: see reticent.joint.connect."


@dataclass(frozen=True, kw_only=True)
class Custom(Task):
    about: Annotated[str | None, Option("What the program computes.", metavar="TEXT")] = None
    bits: Annotated[int, Option("The width of shares: a multiple of 64.", least=64, most=512)] = 128

    def purpose(self) -> str:
        return f"Run the parties' own program: {self.about}"

    def needs(self) -> Needs:
        return Needs()

    def check(self, agreement: Agreement) -> None:
        if not self.about or self.bits % 64:
            raise UsageError("custom needs ``about TEXT``, and ``bits`` in multiples of 64.")

    def opens(self, agreement: Agreement) -> list[Opening]:
        return [
            Opening("program", "whatever the program opens, and its inputs' shapes", "everyone")
        ]

    def caveats(self, agreement: Agreement) -> list[str]:
        return ["Reticent does not check the program. Read the copy that you run."]

    def ring_bits(self, agreement: Agreement) -> int:
        return self.bits

    def read(self, source: Any, encoding: str | None, read: Any) -> NoReturn:
        raise UsageError(_ELSEWHERE)

    def prepare(self, own: Any) -> NoReturn:
        raise UsageError(_ELSEWHERE)

    def run(self, run: Any, prepared: Any) -> NoReturn:
        raise UsageError(_ELSEWHERE)
