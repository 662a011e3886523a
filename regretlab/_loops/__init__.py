"""The loops in which an agent plays, and `run`."""

from regretlab._loops.conformance import check_agent
from regretlab._loops.loop import Loop, Resumable, metrics_of
from regretlab._loops.running import Run, default_params, is_ready_made, resolved_params, result, run
from regretlab._loops.snapshots import Snapshot
from regretlab._loops.starting import as_env, find_agent, import_agent, start, start_tabular

__all__ = [
    "Loop",
    "Resumable",
    "Run",
    "Snapshot",
    "as_env",
    "check_agent",
    "default_params",
    "find_agent",
    "import_agent",
    "is_ready_made",
    "metrics_of",
    "resolved_params",
    "result",
    "run",
    "start",
    "start_tabular",
]
