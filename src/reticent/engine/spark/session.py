"""Starting Spark for ``--spark MASTER``, and its failures in words that quote no data or host."""

import logging
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reticent.core.errors import ReticentError, UsageError, import_extra
from reticent.core.progress import progress
from reticent.engine.memory import Memory
from reticent.engine.spark.sealing import Seal

_MASTER = re.compile(r"local(\[(\*|[1-9]\d*)(, ?\d+)?\])?|yarn|(spark|k8s)://[^\s@]+")
_ON_THIS_MACHINE = re.compile(r"local.*|spark://(localhost|127\.0\.0\.1):\d+")
_SETTINGS = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
_LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}

_CAUSES = {
    "JAVA_GATEWAY_EXITED": "Java did not start. Install Java 17 or later, or set JAVA_HOME",
    "No module named|PYTHON_VERSION_MISMATCH|Cannot run program": (
        "a worker lacks this Python or Reticent. Install both there, and name that Python in "
        "PYSPARK_PYTHON"
    ),
    "No space left": "a worker's disk is full. Free some, or set spark.local.dir",
    "OutOfMemoryError|maxResultSize": (
        "it ran out of memory. Give the executors or the driver more, or lower ``memory``"
    ),
    "masters are unresponsive|stopped SparkContext|was shut down": (
        "the master does not answer, or the session has ended. Check its address and its log"
    ),
}


@contextmanager
def reworded(seal: Seal | None = None) -> Iterator[None]:
    """A task's own error comes out as it was raised."""
    failures = (
        import_extra("pyspark.errors", "spark").PySparkException,
        import_extra("py4j.protocol", "spark").Py4JError,
        ConnectionError,
    )
    try:
        with _hushed():
            yield
    except failures as error:
        message = _message(error)
        if own := seal and seal.open_error(message):
            raise own from None
        causes = (cause for words, cause in _CAUSES.items() if re.search(words, message))
        cause = next(causes, "its logs have the cause")
        raise ReticentError(f"Spark failed, and nothing was released: {cause}.") from None


@contextmanager
def _hushed() -> Iterator[None]:
    """Py4J logs a traceback for Ctrl-C. PySpark warns about pandas, which nothing here uses."""

    def is_ours(record: logging.LogRecord) -> bool:
        return "py4j" not in record.pathname

    logging.root.addFilter(is_ours)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            yield
    finally:
        logging.root.removeFilter(is_ours)


def _message(error: Exception) -> str:
    try:
        return str(error)
    except Exception:  # Py4J asks Java for the text, and Java may be gone.
        return "was shut down"


def context_for(master: str, memory: Memory) -> Any:
    """This process's Spark context, which is started if there is none."""
    if not _MASTER.fullmatch(master):
        raise UsageError(
            "``spark`` takes a master: local[*], spark://HOST:7077, yarn or k8s://URL."
        )
    pyspark = import_extra("pyspark", "spark")
    if running := pyspark.SparkContext._active_spark_context:
        if running.master != master:
            raise UsageError("Spark runs here with another master already. Name it, or stop it.")
        return running
    progress("Starting Spark")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = _SETTINGS | (_LOOPBACK if _ON_THIS_MACHINE.fullmatch(master) else {})
    settings["spark.driver.memory"] = f"{max(memory.limit >> 21, 1024)}m"
    conf = pyspark.SparkConf().setMaster(master).setAppName("Reticent").setAll(settings.items())
    with reworded():
        context = pyspark.SparkContext(conf=conf, gateway=_gateway(pyspark, conf))
        # With no free worker, Spark waits for ever: say what for.
        progress("Waiting for a worker of Spark's")
        context.parallelize([0], 1).count()
    return context


def _gateway(pyspark: Any, conf: Any) -> Any:
    """Java's own chatter would run into the summary, and into ``--json``."""
    from pyspark.java_gateway import launch_gateway

    log = None if os.environ.get("RETICENT_DEBUG") else subprocess.DEVNULL
    streams = {"stdout": subprocess.DEVNULL, "stderr": log}
    return pyspark.SparkContext._gateway or launch_gateway(conf, streams)
