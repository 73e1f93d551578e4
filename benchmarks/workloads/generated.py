"""Generated inputs of any size, which no method was tuned to. No row is about a real person.

One person in each file holds the ``MARKER``, so that tests can search outputs for it.
"""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

MARKER = "Zqxjvw"
SYLLABLES = ["ba", "del", "fi", "gor", "ka", "lin", "mo", "nur", "pe", "ras", "ti", "vo", "zan"]
ILLS = ["asthma", "diabetes", "gout", "influenza", "migraine", "ulcer"]
ITEMS = [f"item{n}" for n in range(300)]


def skewed(rng, values, count):
    weights = 1 / np.arange(1, len(values) + 1)
    return np.asarray(values)[rng.choice(len(values), count, p=weights / weights.sum())]


def joined(*parts):
    texts = [p if isinstance(p, str) else pa.table([p], ["v"])["v"].cast("string") for p in parts]
    return pc.binary_join_element_wise(*texts, "")


def marked(values, marker):
    texts = pa.chunked_array([pa.array([marker]), *pa.table([values], ["v"])["v"][1:].chunks])
    return texts.combine_chunks()


def people(count, seed=0):
    rng = np.random.default_rng(seed)

    def word():
        return pc.ascii_capitalize(joined(*rng.choice(SYLLABLES, (3, count))))

    age, sex = rng.triangular(18, 45, 91, count).astype(int), rng.choice(["F", "M"], count)
    height = rng.normal(np.where(sex == "F", 164, 177), 7).clip(140, 210).round()
    income = (rng.lognormal(10 + age / 100, 0.5)).clip(0, 200_000).round()
    name = marked(joined(word(), " ", word()), f"Ann {MARKER}")
    day = np.datetime64("2024-01-01") + rng.integers(700, size=count)
    # As in real notes, few numbers come twice, so a cache gains little.
    phone = joined("", 201 + np.arange(count) % 787, "-555-0", rng.integers(100, 200, count))
    return pa.table(
        {
            "id": marked(joined("P", np.arange(count) + 10**8), f"P{MARKER}1"),
            "name": name,
            "age": age,
            "sex": sex,
            "zip": joined("0", 2100 + rng.binomial(300, 0.4, count)),
            "region": skewed(rng, [f"region{n}" for n in range(8)], count),
            "job": marked(skewed(rng, [f"job{n}" for n in range(12)], count), f"{MARKER}er"),
            "height": height.astype(int),
            "weight": (rng.normal(25, 3, count) * (height / 100) ** 2).clip(30, 150).round(1),
            "income": income.astype(int),
            "diagnosis": skewed(rng, ILLS, count),
            "insured": np.where(rng.random(count) < (age + income / 2000) / 130, "yes", "no"),
            "notes": joined(
                *("Dr. ", name, " was seen on ", day, " for a cough and mild fever. "),
                *(
                    "The dose stays at 20 mg twice a day and blood tests are due. Call ",
                    phone,
                    ".",
                ),
            ),
        }
    )


def write(table, path):
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none", quoting_header="none"))


def table(columns, seed=0):
    """A writer of some columns of ``people``."""
    return lambda path, count: write(people(count, seed).select(columns.split()), path)


def baskets(path, count):
    rng = np.random.default_rng(0)
    ends = np.cumsum([0, *rng.integers(2, 10, count)])
    items = pa.ListArray.from_arrays(ends, marked(skewed(rng, ITEMS, ends[-1]), MARKER))
    path.write_text("\n".join(" ".join(dict.fromkeys(b)) for b in items.to_pylist()) + "\n")


def write_lines(records, path):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def notes(path, count):
    table = people(count).select(["id", "name", "notes"])
    write_lines(table.rename_columns(["id", "author", "text"]).to_pylist(), path)


def mailbox(path, count):
    """Threads of ten messages, each of which goes to the writer of the one before."""
    rows = people(count).select(["id", "name", "notes"]).to_pylist()
    with path.open("w") as file:
        for n, row in enumerate(rows):
            sender, to = (f"{r['name']} <{r['id']}@example.org>" for r in (row, rows[n - 1]))
            file.write(
                f"From - Fri Mar  5 10:00:00 2021\nFrom: {sender}\nTo: {to}\n"
                f"Date: 5 Mar 2021 10:00 +0000\nSubject: Re: visit {n // 10}\n\n"
                f"{row['notes']}\n\n> {rows[n - 1]['notes']}\n\n"
            )


def labelled(path, count):
    def spans(row):
        start = row["notes"].index(row["name"])
        return [{"start": start, "end": start + len(row["name"]), "kind": "PERSON"}]

    rows = people(count).select(["name", "notes"]).to_pylist()
    write_lines(({"text": row["notes"], "spans": spans(row)} for row in rows), path)


def edges(path, count):
    """Ten edges a node: most within circles of fifty, and the rest to a few hubs."""
    rng, nodes = np.random.default_rng(0), max(count // 10, 60)
    first = rng.integers(nodes, size=count)
    near = np.minimum(first // 50 * 50 + rng.integers(50, size=count), nodes - 1)
    second = np.where(rng.random(count) < 0.8, near, (nodes * rng.random(count) ** 3).astype(int))
    lines = joined(marked(joined("n", first), MARKER), " n", second)
    path.write_text("\n".join(lines.to_pylist()) + "\n")
