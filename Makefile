PYTHON ?= python3
# Installed before Stable-Baselines3, which would take the newest build with CUDA. See CONTRIBUTING.md.
TORCH ?= torch==2.13.0
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo docs test test-quick test-lowest check lint types format bench

demo: .venv/installed
	$(BIN)/regretlab demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal --durations 10

test-quick: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

# What leans most on each dependency. Old releases call deprecated functions of their own newer dependencies.
LOWEST := tests/api/test_text.py tests/files/test_files.py tests/envs/test_contract.py \
	tests/files/test_workbooks.py tests/files/test_file_sources.py tests/wrappers/test_vector.py \
	$(addprefix tests/experiments/test_,report.py report_folder.py pooling.py) \
	$(addprefix tests/api/test_package.py::test_,help list a_mistake_gets_no_traceback) \
	tests/api/test_install.py::test_an_installed_copy_is_whole_and_runs_elsewhere \
	$(addprefix tests/experiments/test_study.py::test_,a_study_is_its_runs_whatever_surrounds_them flags) \
	tests/experiments/test_store.py::test_a_second_writer_is_refused \
	tests/experiments/test_watching.py::test_an_animation_keeps_its_colour_scale \
	tests/experiments/test_interruptions.py::test_a_dask_cluster_that_has_no_worker_a_wrong_one_and_loses_one \
	$(addprefix tests/experiments/test_deep.py::test_,the_table_scored_is_the_policy_that_dqn_played in_a_study) \
	tests/agents/test_recommended.py::test_a_user_enters_the_league_with_one_flag

test-lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest -q -W ignore::DeprecationWarning $(LOWEST)

docs: .venv/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --keep-going --fresh-env --doctree-dir build/doctrees docs build/docs

check: lint types

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo

types: .venv/installed-dev
	$(BIN)/mypy -p regretlab

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml regretlab/__init__.py | $(BIN)/python
	$(PIP) -e .
	touch $@

.venv/installed-dev: pyproject.toml regretlab/__init__.py | $(BIN)/python
	$(PIP) --no-compile $(TORCH)
	$(PIP) --no-compile -e ".[dev,docs,dask,sb3]"
	touch $@ .venv/installed

# Each `name>=version` of pyproject.toml is installed as `name==version`, so a floor that cannot be installed fails here.
# The linters stay out: they need newer releases than we do.
.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '"[^" ]+>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv-lowest/floors.txt
	.venv-lowest/bin/python -m pip install --quiet $(TORCH)
	.venv-lowest/bin/python -m pip install --quiet -c .venv-lowest/floors.txt -e ".[dask,sb3]" hypothesis pytest setuptools
	touch $@

# The peer needs an older Gymnasium, so it has a virtualenv of its own.
.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install --quiet rlberry-scool
	touch $@

bench: .venv/installed-dev .venv-peer/installed
	for name in speed engine own_agents sparse memory studies deep vector metrics report; do OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$$name.py || exit; done
