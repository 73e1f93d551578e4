"""``anonymize``: generalize a table, or several linked ones, until nobody stands out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from reticent.core.errors import UsageError
from reticent.core.keys import read_key
from reticent.core.options import Data, Key, Names, Option, Seed, split_settings
from reticent.core.shares import Share, ShareLike, parse_share
from reticent.engine.needs import Needs
from reticent.privacy.domains import ByColumn
from reticent.privacy.keyed import DEFAULT_SHIFT
from reticent.privacy.models import Distance, Model
from reticent.release.command import (
    Encoding,
    MemoryLimit,
    Reading,
    SparkMaster,
    TableInput,
    command,
)
from reticent.release.safeguards import bound_randomness
from reticent.tables.actions import Action
from reticent.tables.generalize.job import Job, plan_job, read_weights
from reticent.tables.generalize.population import Population
from reticent.tables.generalize.presence import check_population_job
from reticent.tables.generalize.recoding_options import AskedCodes, read_levels
from reticent.tables.generalize.requirements import (
    DEFAULT_K,
    asked_models,
)
from reticent.tables.generalize.search.heuristics import Search
from reticent.tables.generalize.series.history import History
from reticent.tables.generalize.target_options import check_job, check_options
from reticent.tables.generalize.treatment import AnyMethod, Metric, Treatment
from reticent.tables.large import protection_of, source_of
from reticent.tables.perturbing import Perturbation
from reticent.tables.release import TableRelease, open_tables
from reticent.tables.surveys import Survey
from reticent.tables.values.release import ValuesRelease, check_values_job


def _columns(about: str) -> Option:
    return Option(about, takes="columns", repeat=True)


def _each(about: str, setting: str) -> Option:
    return Option(about, metavar=f"COL={setting}", takes="words", repeat=True)


@command
def anonymize(
    *tables: TableInput,
    k: Annotated[int, Option("The fewest people who look alike.", least=1, most=1e9)] = DEFAULT_K,
    method: Annotated[
        AnyMethod | None,
        Option(
            "How to generalize. Default: local, or mondrian with ``target`` or ``delta_presence``."
        ),
    ] = None,
    cells: Annotated[
        Literal["ranges", "values"],
        Option("Release ranges and sets; or plain values, drawn so that regressions stay true."),
    ] = "ranges",
    target: Annotated[
        str | None, Option("Keep classifiers of this column accurate.", takes="column")
    ] = None,
    search: Annotated[
        Search | None,
        Option("How to search where trying everything is too slow. The default suits ``method``."),
    ] = None,
    suppress: Annotated[
        ShareLike | None,
        Option(
            "The most rows to leave out. Default: 5% for global and households, else none.",
            takes="share",
        ),
    ] = None,
    quasi: Annotated[
        Names | None,
        _columns("Blur these, which outsiders know, and drop the unnamed."),
    ] = None,
    sensitive: Annotated[
        Names | None,
        _columns("Release these as they are, but mixed in each group."),
    ] = None,
    keep: Annotated[Names | None, _columns("Release these as they are, unprotected.")] = None,
    drop: Annotated[Names | None, _columns("Leave these out.")] = None,
    pseudonymize: Annotated[Names | None, _columns("Replace these by keyed hashes.")] = None,
    shift_dates: Annotated[Names | None, _columns("Move each person's dates alike.")] = None,
    relative_dates: Annotated[
        Names | None, _columns("Give these as days from each person's earliest.")
    ] = None,
    redact: Annotated[
        Names | None, _columns("Release this free text without its identifiers, unguaranteed.")
    ] = None,
    max_shift: Annotated[
        int, Option("The most days to move.", least=1, most=36500)
    ] = DEFAULT_SHIFT,
    safe_harbor: Annotated[bool, Option("First apply HIPAA's Safe Harbor removals.")] = False,
    person: Annotated[
        str | None,
        Option("The column that tells whose a row is, or each table's, or none.", takes="column"),
    ] = None,
    link: Annotated[
        Names | Mapping[str, str] | None,
        Option(
            "For a table with no person column: its foreign key, and what that refers to.",
            metavar="TABLE.COL=TABLE.COL",
            takes="words",
            repeat=True,
        ),
    ] = None,
    household: Annotated[
        str | None,
        Option("Release who lives together, with k households of each make-up.", takes="column"),
    ] = None,
    unique_households: Annotated[
        bool, Option("Keep finer cells, though whoever knows a whole household can find it.")
    ] = False,
    sampling_weight: Annotated[
        str | None, Option("Release this survey weight as it is, and check it.", takes="column")
    ] = None,
    hierarchies: Annotated[
        Data | None, Option("A folder of COLUMN.csv in ARX's format.", takes="folder", reads=True)
    ] = None,
    l: Annotated[
        int | None, Option("Different sensitive values in a group. Default: 2; 1 is off.", least=1)
    ] = None,
    entropy_l: Annotated[float | None, Option("Entropy l-diversity.", least=1)] = None,
    recursive_l: Annotated[
        str | Sequence[float] | None,
        Option("Recursive (c,l)-diversity.", metavar="C,N", takes="words"),
    ] = None,
    t: Annotated[
        float | None,
        Option(
            "t-closeness, in place of the default cap on a value's share; 1 is off.",
            least=0,
            most=1,
        ),
    ] = None,
    distance: Annotated[
        Distance | None, Option("For ``t``. Default: ordered for numbers and dates, else equal.")
    ] = None,
    beta: Annotated[
        float | None,
        Option("Beta-likeness: a value's share may rise by this many times itself.", least=0),
    ] = None,
    population: Annotated[
        Data | None,
        Option(
            "Everybody whom the table was drawn from, one a row.",
            metavar="TABLE",
            takes="table",
            reads=True,
        ),
    ] = None,
    k_map: Annotated[
        int | None, Option("The fewest people of ``population`` whom a group fits.", least=1)
    ] = None,
    delta_presence: Annotated[
        float | None,
        Option(
            "The most that a group may hold of the ``population`` that it fits.", above=0, most=1
        ),
    ] = None,
    own_k: Annotated[
        str | None, Option("A column with each person's own k.", takes="column")
    ] = None,
    own_level: Annotated[
        Names | Mapping[str, str] | None,
        Option(
            "A column with the level of the sensitive hierarchy that each person guards.",
            metavar="[SENSITIVE=]COL",
            takes="words",
            repeat=True,
        ),
    ] = None,
    top_code: Annotated[
        ByColumn,
        _each("Write X+ for X and over. Extreme sensitive numbers get one, unless X is none.", "X"),
    ] = None,
    bottom_code: Annotated[ByColumn, _each("Likewise, write <=X for X and under.", "X")] = None,
    bands: Annotated[ByColumn, _each("Release no finer than bands of this width.", "WIDTH")] = None,
    least_level: Annotated[
        ByColumn, _each("Release no finer than this level of the hierarchy.", "N")
    ] = None,
    round: Annotated[
        ByColumn, _each("Round a sensitive or kept column to multiples of X.", "X")
    ] = None,
    pram: Annotated[
        ByColumn,
        _each("Keep this share of a column's categories, and draw the rest anew.", "SHARE"),
    ] = None,
    pram_matrices: Annotated[
        Data | None,
        Option("A folder of COLUMN.csv with your own PRAM matrices.", takes="folder", reads=True),
    ] = None,
    mask: Annotated[
        ByColumn, _each("Release a column through a mask, such as rank-swap:10%.", "MASK")
    ] = None,
    metric: Annotated[Metric, Option("What global minimizes.")] = "loss",
    weights: Annotated[
        Names | Mapping[str, float] | None,
        Option(
            "How much a column's loss counts; 1 if unnamed.",
            metavar="COL=X",
            takes="words",
            repeat=True,
        ),
    ] = None,
    time_limit: Annotated[
        float | None, Option("Seconds after which a search returns its best so far.", above=0)
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
    memory: MemoryLimit = None,
    spark: SparkMaster = None,
    key: Key = None,
    seed: Seed = None,
    models: Sequence[Model | Mapping[str, Any]] = (),
    history: History | None = None,
) -> TableRelease:
    """Generalize a table until every group holds k people, verify that, and shuffle the rows.

    Several tables, linked by ``person``, are anonymized together; in Python they may also be one
    mapping of name to frame. ``models`` adds privacy models for single columns, and ``history`` is
    how ``replay`` hands over earlier releases.

    Examples
    --------
    >>> release = reticent.anonymize("examples/patients.csv", sensitive="diagnosis", k=10)
    >>> release.guarantee.kind
    'checked'
    >>> release.save("study.csv")
    >>> release.save_recipe("recipe.toml")
    """
    method = method or ("local" if target is None and delta_presence is None else "mondrian")
    _check_method(
        method, target, metric, weighted=bool(weights), steered=bool(time_limit or search)
    )
    # These options may look at any column's values.
    any_column = safe_harbor or models or own_k or own_level or hierarchies
    guesses = quasi is None or len(tables) > 1 or isinstance(next(iter(tables), None), Mapping)
    needs = Needs.of([quasi, sensitive, keep, shift_dates, relative_dates], guesses=guesses)
    parts = open_tables(tables, encoding, read, memory, spark, needs=None if any_column else needs)
    source = source_of(
        {name: part.table for name, part in parts.items()}, person, split_settings(link, "``link``")
    )
    history = (history or History()).spelled_as(source.table.names)
    if history.recipe:
        history.recipe.refuse_new_columns(source.table.names)
    named: dict[Action, Names | None] = {"quasi": quasi, "sensitive": sensitive, "keep": keep}
    named |= {
        "drop": drop,
        "pseudonymize": pseudonymize,
        "shift-dates": shift_dates,
        "relative-dates": relative_dates,
        "redact": redact,
    }
    perturbation = Perturbation.read(source, pram, pram_matrices, mask)
    named["keep"] = perturbation.kept_with(source, named)
    survey = Survey(
        source.find_one(household, "``household``"),
        source.find_one(sampling_weight, "``sampling_weight``"),
        unique_households,
    )
    coded = bool(source.stack or household)
    _check_keyed_options(named, key, seed, max_shift, coded=coded, safe_harbor=safe_harbor)

    per_column = {
        "l": l,
        "entropy_l": entropy_l,
        "recursive_l": recursive_l,
        "t": t,
        "distance": distance,
        "beta": beta,
    }
    asked = asked_models(
        source, sensitive, k=k, models=models, own_k=own_k, own_level=own_level, **per_column
    )
    treatment = Treatment(method, {}, asked, read_weights(source, weights), metric, time_limit)
    treatment = replace(treatment, target=source.find_one(target, "``target``"), search=search)
    treatment = replace(treatment, floors=read_levels(source.find_one, least_level))
    codes = AskedCodes.read(
        source.find_one, top_code=top_code, bottom_code=bottom_code, bands=bands, round=round
    )
    job = plan_job(
        source,
        named,
        treatment,
        person=person,
        hierarchies=hierarchies,
        harbor=safe_harbor,
        survey=survey,
        codes=codes,
        choices=history.choices,
    )
    if target is not None:
        check_job(job, compared=bool(history.previous))

    if cells == "values":
        check_values_job(job, history)
        job = replace(job, plain_values=True)

    if everybody := Population.read(population, k_map, delta_presence, encoding, read):
        check_population_job(job, everybody, plain_values=job.plain_values)
        job = replace(job, population=everybody)

    share = _share_to_suppress(suppress, job)
    limit, secret = math.floor(share.of(len(job.table))), read_key(key)
    randomness = bound_randomness(
        seed, secret, job.table, job.treatment, history.latest, history.previous
    )
    job = perturbation.applied(job, randomness.branch("columns"))
    protected = protection_of(source)(job, history, limit, secret, max_shift, randomness).run()
    notes = list(filter(None, [share.reading, *protected.notes]))
    kind = ValuesRelease if cells == "values" else TableRelease
    return kind(protected, parts, randomness, notes, models)


def _check_method(
    method: AnyMethod, target: str | None, metric: Metric, *, weighted: bool, steered: bool
) -> None:
    if target is not None:
        check_options(method, loss_options=metric != "loss" or weighted)
    elif method == "decompose":
        raise UsageError("``method decompose`` needs ``target``, the column to predict.")
    elif method != "global" and (metric != "loss" or steered):
        raise UsageError(
            "``metric``, ``search`` and ``time_limit`` steer ``method global``. Add that, or "
            "drop them."
        )
    if metric != "loss" and weighted:
        raise UsageError(
            "``weights`` weigh loss, which ``metric discernibility`` does not measure."
        )


def _check_keyed_options(
    named: Mapping[Action, Names | None],
    key: Any,
    seed: int | None,
    max_shift: int,
    *,
    coded: bool,
    safe_harbor: bool,
) -> None:
    """``coded`` says that people or households get codes without being pseudonymized by name."""
    if named["pseudonymize"] and key is None:
        raise UsageError(
            "``pseudonymize`` needs ``key FILE``. The file is created if it is absent."
        )
    if max_shift != DEFAULT_SHIFT and not named["shift-dates"]:
        raise UsageError("``max_shift`` limits ``shift_dates``. Add that, or drop it.")
    if key and safe_harbor and coded:
        raise UsageError("``safe_harbor`` links rows by random codes, so it takes no ``key``.")
    if key and not (named["pseudonymize"] or named["shift-dates"] or coded or seed is not None):
        raise UsageError(
            "``key`` is for ``pseudonymize``, ``shift_dates`` or ``seed``. Add one, or drop it."
        )


def _share_to_suppress(suppress: ShareLike | None, job: Job) -> Share:
    default = "5%" if job.treatment.method == "global" or job.household_k > 1 else 0
    return parse_share(default if suppress is None else suppress, "``suppress``", counts=True)
