"""Resumable studies."""

from regretlab._study.instances import Instances
from regretlab._study.outcome import Outcome, StudyFailed
from regretlab._study.planning import Task, plan_tasks
from regretlab._study.recipe import Recipe, read_recipe, this_platform
from regretlab._study.results import Stored, load_results, results_frame, shown, stored_runs
from regretlab._study.revival import load_run
from regretlab._study.runner import compute
from regretlab._study.spec import AgentEntry, Design, EnvEntry, as_list
from regretlab._study.store import ARITHMETIC, Record, Store
from regretlab._study.study import Study, design_of, workspace
from regretlab._study.tidy import stored_measures
from regretlab._study.user_code import imported

__all__ = [
    "ARITHMETIC",
    "AgentEntry",
    "Design",
    "EnvEntry",
    "Instances",
    "Outcome",
    "Recipe",
    "Record",
    "Store",
    "Stored",
    "Study",
    "StudyFailed",
    "Task",
    "as_list",
    "compute",
    "design_of",
    "imported",
    "load_results",
    "load_run",
    "plan_tasks",
    "read_recipe",
    "results_frame",
    "shown",
    "stored_measures",
    "stored_runs",
    "this_platform",
    "workspace",
]
