"""`anonymize --method suppress` beside sdcMicro's kAnon. RSCRIPT names an R that has sdcMicro."""

import os
import tempfile
from pathlib import Path

import pandas as pd
from harness import RETICENT, arguments, print_table, time_process

import reticent

KANON = """
suppressMessages(library(sdcMicro))
words <- commandArgs(TRUE)
data <- read.csv(words[1], stringsAsFactors = TRUE, check.names = FALSE)
found <- kAnon(data, keyVars = names(data), k = as.integer(words[3]))$xAnon
write.csv(found, words[2], row.names = FALSE, na = "")
"""


def adult(data):
    table = pd.read_csv(data / "tables/adult/adult.csv.gz").drop(columns="salary-class")
    return table.assign(age=table.age // 5 * 5)


def survey(data):
    return pd.read_csv(data / "tables/survey/testdata.csv.gz").iloc[:, :7]


def compare(table, folder):
    source, output, quasi = folder / "in.csv", folder / "out.csv", ",".join(table)
    table.to_csv(source, index=False)
    for k in (2, 3, 5):
        ours = [*RETICENT, "anonymize", source, "-o", output, "--force", "--quasi", quasi]
        commands = {"Reticent": ([*ours, "--method", "suppress", "--k", str(k)], 3)}
        if rscript := os.environ.get("RSCRIPT"):
            commands["sdcMicro"] = [rscript, "-e", KANON, source, output, str(k)], 1
        for tool, (command, runs) in commands.items():
            seconds = time_process(command, runs)[0]
            cells = pd.read_csv(output, dtype=str, keep_default_na=False)
            pinned = reticent.audit(cells, original=source, quasi=quasi).facts["people_pinned"]
            yield k, tool, f"{cells.isin(['*', '']).sum().sum():,}", f"{pinned:,}", f"{seconds:.1f}"


if __name__ == "__main__":
    parts = {"survey": survey, "adult": adult}
    asked = arguments(__doc__, parts)
    for name in asked.only:
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(compare(parts[name](asked.data), Path(scratch)))
        print_table((f"{name}: k", "Tool", "Cells blanked", "People pinned", "Seconds"), rows)
