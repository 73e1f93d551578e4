"""What a task is. To add one, subclass ``Task`` in a new module and list it in ``registry``.

A task's fields are its options: they become flags of ``joint agree`` and ``joint local``, and
are stored in the agreement. Import Numba and other slow libraries only inside its methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from reticent.core.findings import Section
from reticent.core.options import Names, Option
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.terms.agreement import Agreement

On = Annotated[
    Names | None, Option("The key columns by which people match.", takes="columns", repeat=True)
]
Normalize = Annotated[
    Names,
    Option(
        "What keys ignore: none, or any of case, spaces, accents, punctuation, zeros.",
        metavar="RULES",
        repeat=True,
    ),
]
Columns = Annotated[Names | None, Option("The columns to work on.", takes="columns", repeat=True)]
By = Annotated[
    Names | None, Option("Columns whose categories form groups.", takes="columns", repeat=True)
]
MinCount = Annotated[
    int, Option("Withhold what rests on fewer people. 0 withholds nothing.", least=0, most=10**9)
]
Epsilon = Annotated[
    float | None, Option("Add differentially private noise, at this cost a run.", above=0)
]
AcceptDisclosure = Annotated[
    bool, Option("Go on although, with two parties, the result gives each the other's part.")
]
NORMALIZE = "case,spaces"
MIN_COUNT = 5


@dataclass(frozen=True)
class Needs:
    """The columns that a task reads. The agreement must describe all but the free ones."""

    numbers: Sequence[str] = ()
    categories: Sequence[str] = ()
    either: Sequence[str] = ()
    free: Sequence[str] = ()
    #: Whether each described column lies with one party, and not with all.
    split: bool = False


@dataclass(frozen=True)
class TaskResult:
    """What a learner ends with. ``data`` is a table, or has a ``write(path)`` method."""

    verdict: str
    data: Any
    facts: Mapping[str, Any] = field(default_factory=dict)
    sections: Sequence[Section] = ()


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    #: Why the task cannot run against malicious parties, if it cannot.
    refuses_malicious: ClassVar[str] = ""
    #: False where the result is a model, whose file may have any name.
    writes_table: ClassVar[bool] = True
    #: What an agreement means that was drawn up before an option existed, if not the default.
    if_absent: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def purpose(self) -> str:
        """One sentence that tells each party what is computed."""

    @abstractmethod
    def needs(self) -> Needs: ...

    @abstractmethod
    def opens(self, agreement: Agreement) -> list[Opening]: ...

    @abstractmethod
    def prepare(self, own: Holding) -> Any:
        """A holder's local work, before it connects. Bad data must fail here."""

    @abstractmethod
    def run(self, run: Run, prepared: Any) -> TaskResult | None:
        """Every party but the dealer runs this. An observer gets None, and a learner gives one."""

    def check(self, agreement: Agreement) -> None:  # noqa: B027
        """Refuse options that are wrong, or wrong for these parties."""

    def caveats(self, agreement: Agreement) -> list[str]:
        """What the result itself gives away, and what a prying party can still do."""
        return []

    def ring_bits(self, agreement: Agreement) -> int:
        """The width of shares: 64 for counting, 128 for real numbers."""
        return 64

    def noise(self) -> float | None:
        """The epsilon that one run spends."""
        return getattr(self, "epsilon", None)

    def least_count(self) -> int:
        """The fewest people on whom a figure may rest."""
        return int(getattr(self, "min_count", 0))

    def read(self, source: Any, encoding: str | None, read: Any) -> Any:
        return read_table(source, encoding, read)

    def read_rehearsed(self, source: Any, encoding: str | None, read: Any) -> Any:
        """For a rehearsal: one of its files."""
        return read_table(source, encoding, read)

    def rehearsed(self, outcomes: Sequence[TaskResult]) -> TaskResult:
        """For a rehearsal: the result to show, from all learners' results."""
        return outcomes[0]

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        """For a rehearsal: the task with what was left open chosen from all parties' tables."""
        return self

    def rehearsal_data(self, agreement: Agreement, tables: Sequence[Table]) -> Sequence[Any]:
        """For a rehearsal: what each holder is handed."""
        return tables


def common_columns(tables: Mapping[str, Table], kind: str | None = None) -> list[str]:
    """The columns, perhaps of one kind, that every table has, as the first spells them."""
    first, *others = (
        [column.name for column in table.columns if kind in (None, column.kind)]
        for table in tables.values()
    )
    common = set.intersection(*(set(map(str.casefold, names)) for names in others))
    return [name for name in first if name.casefold() in common]
