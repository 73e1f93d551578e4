"""Every command: where its function lives, and its line in the help. Imports nothing heavy."""

import importlib
from collections.abc import Callable
from typing import Any

#: A command's function has its name, with ``_`` for the space.
COMMANDS = {
    "inspect": ("inspect", "Suggest each column's role, and measure today's risk"),
    "anonymize": ("anonymize", "Generalize a table until nobody stands out"),
    "mask": ("mask", "Mask columns, keeping numbers as numbers"),
    "audit": ("audit", "Check, attack and measure any release"),
    "replay": ("replay", "Treat a new file by a saved recipe"),
    "perturb": ("perturb", "Randomize values"),
    "reconstruct": ("reconstruct", "Estimate a distribution from randomized values"),
    "learn": ("learn", "Train a classifier on a plain or protected table"),
    "predict": ("learn", "Apply a saved model to a table"),
    "reweight": ("reweight", "Weight a public table so that it answers for a private one"),
    "baskets mine": ("baskets_mine", "Find frequent itemsets and rules"),
    "baskets hide": ("baskets_hide", "Hide secret itemsets and rules"),
    "baskets randomize": ("baskets_randomize", "Randomize each basket"),
    "baskets anonymize": ("baskets_anonymize", "Make baskets or search logs anonymous"),
    "text redact": ("text_redact", "Find and replace identifiers in free text"),
    "text generalize": ("text_generalize", "Make a corpus's ages, places and dates k-anonymous"),
    "text sanitize": ("text_sanitize", "Remove secret terms and their variants"),
    "text train": ("text_models", "Fit a finder to your own labels"),
    "text evaluate": ("text_models", "Score the finders against labelled text"),
    "graph anonymize": ("graph_anonymize", "Publish a network without exposing its members"),
    "graph sample": ("graph_sample", "Draw an ordinary graph from a clustered release"),
    "graph query": ("graph_query", "Answer look-ups and statistics under a budget"),
    "query init": ("query_steward", "Draft a policy for a data source"),
    "query ask": ("query", "Answer an SQL aggregate under a policy"),
    "query describe": ("query", "List the columns and budget that an analyst has"),
    "query budget": ("query_steward", "Show what is spent and left, and the log"),
    "query token": ("query_steward", "Issue or revoke an analyst's token"),
    "query serve": ("query_serve", "Answer analysts over HTTP"),
    "query learn": ("query_mining", "Train a private classifier on the budget"),
    "query itemsets": ("query_mining", "Find the top itemsets on the budget"),
    "query places": ("query_mining", "Find frequent places and moves on the budget"),
    "tabulate": ("tabulate", "Publish a table of counts or sums with its margins"),
    "joint init": ("joint", "Make a party's private key and public card"),
    "joint agree": ("joint", "Combine cards and a task into an agreement"),
    "joint check": ("joint", "Test the connections, with no data"),
    "joint run": ("joint", "Take part in a joint task as one party"),
    "joint answer": ("joint", "Seal a respondent's answers for a tally"),
    "joint keygen": ("joint_sealed", "Make a Paillier key, for totals by files"),
    "joint encrypt": ("joint_sealed", "Encrypt your statistics under the key holder's key"),
    "joint add": ("joint_sealed", "Add encrypted statistics without reading them"),
    "joint decrypt": ("joint_sealed", "Decrypt a total, and finish its task"),
    "joint local": ("joint", "Rehearse a joint task with every party on this machine"),
}

GROUPS = {
    "baskets": "Mine and protect transactions",
    "text": "De-identify notes and documents",
    "graph": "Protect social networks",
    "query": "Answer questions without releasing rows",
    "joint": "Compute with other parties without sharing data",
}

#: The module whose ``audit_release`` checks and attacks what each command releases.
AUDITORS = {
    "anonymize": "audit_tables",
    "mask": "audit_masks",
    "perturb": "audit_noise",
    "reweight": "audit_noise",
    "baskets hide": "audit_baskets",
    "baskets randomize": "audit_baskets",
    "baskets anonymize": "audit_baskets",
    "text redact": "audit_text",
    "text generalize": "audit_text",
    "text sanitize": "audit_text",
    "graph anonymize": "audit_graphs",
    "tabulate": "audit_tabulations",
}


def load(module: str, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(importlib.import_module(f"reticent.api.{module}"), name)
    return function


def load_command(name: str) -> Callable[..., Any]:
    return load(COMMANDS[name][0], name.replace(" ", "_"))
