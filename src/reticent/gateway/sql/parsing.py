"""The analyst's text as one SELECT's syntax tree, after checks that bound the parser's work."""

import re
from itertools import groupby, pairwise
from typing import Any

import sqlglot
from sqlglot import ErrorLevel, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from reticent.core.errors import UsageError

MOST_CHARACTERS = 20_000
_MOST_BRACKETS = 24
_MOST_PARSED = 50_000

FUNCTIONS = (
    *("COUNT", "COUNT_IF", "SUM", "AVG", "MIN", "MAX", "MEDIAN", "CORR"),
    *("ROW_NUMBER", "RANK", "DENSE_RANK", "LAG", "LEAD"),
    *("WEEK", "DAYOFYEAR", "ISODOW", "HOUR", "MINUTE", "SECOND"),
    *("VARIANCE", "VAR_SAMP", "VAR_POP", "STDDEV", "STDDEV_SAMP", "STDDEV_POP"),
    *("QUANTILE", "QUANTILE_CONT", "QUANTILE_DISC", "PERCENTILE_CONT", "PERCENTILE_DISC"),
    *("ABS", "SIGN", "FLOOR", "CEIL", "CEILING", "TRUNC", "ROUND", "MOD", "LEAST", "GREATEST"),
    *("SQRT", "POWER", "LN", "EXP", "COALESCE", "IFNULL", "NULLIF", "IF", "CAST"),
    *("YEAR", "QUARTER", "MONTH", "DAY", "EXTRACT", "DATE_PART", "DATE_TRUNC", "DATE_DIFF", "DATE"),
    *("LOWER", "UPPER", "TRIM", "LEFT", "SUBSTR", "SUBSTRING", "LENGTH"),
)
_BEFORE_BRACKET = (
    *FUNCTIONS,
    *("MEAN", "COUNTIF", "POW", "DATEDIFF", "DAYOFWEEK", "CHAR_LENGTH", "DECIMAL", "NUMERIC"),
    *("SELECT", "FROM", "WHERE", "GROUP BY", "HAVING", "ORDER BY", "GROUP", "FILTER", "DISTINCT"),
    *("AND", "OR", "NOT", "IN", "BETWEEN", "CASE", "WHEN", "THEN", "ELSE"),
    *("AS", "JOIN", "ON", "USING", "EXISTS", "OVER", "PARTITION BY", "MATERIALIZED"),
    *("ROLLUP", "CUBE", "GROUPING SETS", "WEEKOFYEAR"),
)
_MARKS = (*"(),.*+-/%^=<>", "//", "**", "==", "<>", "!=", "<=", ">=", "::")
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.NUMBER)
#: How sqlglot fails on what is not quite SQL.
_MALFORMED = (SqlglotError, ValueError, TypeError, AttributeError, LookupError)
_ONE_SELECT = "A query is one SELECT of aggregates, with no UNION."


def parse(sql: object, *, nulls_are_large: bool) -> exp.Select:
    if (
        not isinstance(sql, str)
        or len(sql) > MOST_CHARACTERS
        or re.search("[\0\ud800-\udfff]", sql)
    ):
        raise UsageError(f"A query is a text of up to {MOST_CHARACTERS:,} characters.")
    dialect = sqlglot.Dialect.get_or_raise("duckdb")
    if nulls_are_large:
        dialect.NULL_ORDERING = "nulls_are_large"
    try:
        tokens = dialect.tokenize(sql)
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        _check(tokens)
        (tree,) = dialect.parser(max_nodes=_MOST_PARSED).parse(tokens, sql)
    except UsageError:
        raise
    except _MALFORMED as error:
        near = (
            error.errors[0].get("highlight")
            if isinstance(error, ParseError) and error.errors
            else ""
        )
        place = f" near '{near[:40]}'" if near else ""
        raise UsageError(
            f"The query is not valid SQL{place}. Check its quotes and brackets."
        ) from None
    if not isinstance(tree, exp.Select):
        raise UsageError(_ONE_SELECT)
    return tree


def split_questions(text: str) -> list[str]:
    """The statements of a file, each ended by a semicolon."""
    try:
        tokens = sqlglot.tokenize(text, "duckdb")
    except _MALFORMED:
        raise UsageError("The questions are not valid SQL. Check their quotes.") from None
    runs = groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON)
    statements = (list(run) for is_end, run in runs if not is_end)
    return [text[own[0].start : own[-1].end + 1] for own in statements]


def spelled(tree: Any) -> str:
    try:
        return str(tree.sql("duckdb", comments=False, unsupported_level=ErrorLevel.IGNORE))
    except _MALFORMED:
        raise UsageError("The query is not valid SQL. Check its functions' arguments.") from None


def _check(tokens: list[Any]) -> None:
    if not tokens or tokens[0].token_type not in (TokenType.SELECT, TokenType.WITH):
        raise UsageError(_ONE_SELECT)
    depth = 0
    for before, token in pairwise(tokens):
        if token.token_type in _QUOTED:
            continue
        if token.text not in _MARKS and not re.fullmatch(r"\w[\w$ ]*", token.text):
            raise UsageError(f"A query cannot hold {token.text[:40]}")
        depth += (token.text == "(") - (token.text == ")")
        if depth > _MOST_BRACKETS:
            raise UsageError(f"The query is past the limit of {_MOST_BRACKETS} nested brackets.")
        name = before.text.upper()
        if token.text == "(" and name not in (*_MARKS, *_BEFORE_BRACKET):
            raise UsageError(
                f"A query cannot use {name[:40]}(...). It can use: {', '.join(FUNCTIONS)}."
            )
