"""Every command: where its function lives, and its line in the help. Imports nothing heavy."""

import importlib
from collections.abc import Callable
from typing import Any

#: A command's function has its name, with ``_`` for the space.
COMMANDS = {
    "inspect": ("tables.commands.inspect", "Suggest each column's role, and measure today's risk"),
    "anonymize": ("tables.commands.anonymize", "Generalize a table until nobody stands out"),
    "mask": ("tables.commands.mask", "Mask columns, keeping numbers as numbers"),
    "synthesize": ("synthesis.commands", "Draw synthetic rows under differential privacy"),
    "audit": ("release.audit", "Check, attack and measure any release"),
    "replay": ("release.replay", "Treat a new file by a saved recipe"),
    "perturb": ("randomize.commands.perturb", "Randomize values"),
    "reconstruct": (
        "randomize.commands.reconstruct",
        "Estimate a distribution from randomized values",
    ),
    "learn": ("learning.commands", "Train a classifier on a plain or protected table"),
    "predict": ("learning.commands", "Apply a saved model to a table"),
    "reweight": (
        "randomize.commands.reweight",
        "Weight a public table so that it answers for a private one",
    ),
    "baskets mine": ("baskets.commands.mine", "Find frequent itemsets and rules"),
    "baskets hide": ("baskets.commands.hide", "Hide secret itemsets and rules"),
    "baskets randomize": ("baskets.commands.randomize", "Randomize each basket"),
    "baskets anonymize": ("baskets.commands.anonymize", "Make baskets or search logs anonymous"),
    "text redact": ("text.commands.redact", "Find and replace identifiers in free text"),
    "text generalize": (
        "text.commands.generalize",
        "Make a corpus's ages, places and dates k-anonymous",
    ),
    "text sanitize": ("text.commands.sanitize", "Remove secret terms and their variants"),
    "text train": ("text.commands.models", "Fit a finder to your own labels"),
    "text evaluate": ("text.commands.models", "Score the finders against labelled text"),
    "graph anonymize": (
        "graphs.commands.anonymize",
        "Publish a network without exposing its members",
    ),
    "graph sample": ("graphs.commands.sample", "Draw an ordinary graph from a clustered release"),
    "graph query": ("graphs.commands.query", "Answer look-ups and statistics under a budget"),
    "query init": ("gateway.commands.steward", "Draft a policy for a data source"),
    "query ask": ("gateway.commands.ask", "Answer an SQL aggregate under a policy"),
    "query describe": ("gateway.commands.ask", "List the columns and budget that an analyst has"),
    "query budget": ("gateway.commands.steward", "Show what is spent and left, and the log"),
    "query token": ("gateway.commands.steward", "Issue or revoke an analyst's token"),
    "query serve": ("gateway.commands.serve", "Answer analysts over HTTP"),
    "query learn": ("gateway.commands.mining", "Train a private classifier on the budget"),
    "query itemsets": ("gateway.commands.mining", "Find the top itemsets on the budget"),
    "query places": ("gateway.commands.mining", "Find frequent places and moves on the budget"),
    "tabulate": ("tabulation.commands", "Publish a table of counts or sums with its margins"),
    "joint init": ("joint.commands.parties", "Make a party's private key and public card"),
    "joint agree": ("joint.commands.parties", "Combine cards and a task into an agreement"),
    "joint check": ("joint.commands.parties", "Test the connections, with no data"),
    "joint run": ("joint.commands.parties", "Take part in a joint task as one party"),
    "joint answer": ("joint.commands.parties", "Seal a respondent's answers for a tally"),
    "joint keygen": ("joint.commands.sealed", "Make a Paillier key, for totals by files"),
    "joint encrypt": (
        "joint.commands.sealed",
        "Encrypt your statistics under the key holder's key",
    ),
    "joint add": ("joint.commands.sealed", "Add encrypted statistics without reading them"),
    "joint decrypt": ("joint.commands.sealed", "Decrypt a total, and finish its task"),
    "joint local": (
        "joint.commands.parties",
        "Rehearse a joint task with every party on this machine",
    ),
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
    "anonymize": "tables.audit.generalized",
    "mask": "tables.masks.audit",
    "synthesize": "synthesis.audit",
    "perturb": "randomize.audit",
    "reweight": "randomize.audit",
    "baskets hide": "baskets.audit",
    "baskets randomize": "baskets.audit",
    "baskets anonymize": "baskets.audit",
    "text redact": "text.audit",
    "text generalize": "text.audit",
    "text sanitize": "text.audit",
    "graph anonymize": "graphs.audit",
    "tabulate": "tabulation.audit",
}


def load(module: str, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(importlib.import_module(f"reticent.{module}"), name)
    return function


def load_command(name: str) -> Callable[..., Any]:
    return load(COMMANDS[name][0], name.replace(" ", "_"))
