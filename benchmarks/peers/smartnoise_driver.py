"""Runs SmartNoise SQL on a job from standard input, and prints each query's seconds and answers."""

import json
import sqlite3
import sys
import time

import pandas
import psycopg2
import snsql

job = json.load(sys.stdin)
table = {
    "max_ids": job["rows_per_person"],
    "censor_dims": False,
    "person": {"type": "int", "private_id": True},
    "region": {"type": "int"},
    "district": {"type": "int"},
    "age": {"type": "int", "lower": 0, "upper": 100},
    "cost": {"type": "float", "lower": 0, "upper": 500},
}


def reader(epsilon):
    privacy, source = snsql.Privacy(epsilon=epsilon, delta=1e-7), job["source"]
    metadata = {"": {"": {"visits": table}}}
    if source.endswith(".csv"):
        return snsql.from_df(pandas.read_csv(source), privacy=privacy, metadata=metadata)
    if source.endswith(".sqlite"):
        link, engine = sqlite3.connect(source), "sqlite"
    else:
        link, engine = psycopg2.connect(source), "postgres"
    return snsql.from_connection(link, privacy=privacy, metadata=metadata, engine=engine)


results = []
for sql in job["queries"]:
    # Its epsilon is for each measurement, so the query's is divided among them.
    share = job["epsilon"] / reader(1).get_privacy_cost(sql)[0]
    seconds, answers = [], []
    for _ in range(job["runs"]):
        started = time.perf_counter()
        answers.append(reader(share).execute(sql)[1:])
        seconds.append(time.perf_counter() - started)
    results.append({"seconds": seconds, "answers": answers, "share": share})
print(json.dumps(results))
