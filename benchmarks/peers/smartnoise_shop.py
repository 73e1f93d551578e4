"""Asks SmartNoise SQL a job's questions on a shop's orders, and prints each one's answers."""

import json
import sys

import psycopg2
import snsql

job = json.load(sys.stdin)
orders = {
    "max_ids": job["rows_per_person"],
    "household_id": {"type": "int", "private_id": True},
    "store_id": {"type": "int"},
    "ts": {"type": "datetime"},
    **{name: {"type": "float", "lower": 0, "upper": top} for name, top in job["bounds"].items()},
}


def reader(sql, epsilon, delta):
    # It is told that all keys but the stores' are public, as the gateway knows them to be.
    orders["censor_dims"] = "store_id" in sql
    link, metadata = psycopg2.connect(job["source"]), {"": {"public": {"orders": orders}}}
    privacy = snsql.Privacy(epsilon=epsilon, delta=delta)
    return snsql.from_connection(link, privacy=privacy, metadata=metadata, engine="postgres")


results = []
for sql in job["queries"]:
    try:
        # Its epsilon is for each measurement, so the query's is divided among them.
        share = job["epsilon"] / reader(sql, 1, job["delta"]).get_privacy_cost(sql)[0]
        results.append(
            [reader(sql, share, job["delta"]).execute(sql)[1:] for _ in range(job["runs"])]
        )
    except Exception as error:
        print(f"{sql}: {error}"[:200], file=sys.stderr)
        results.append(None)
print(json.dumps(results, default=str))
