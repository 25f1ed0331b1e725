PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PINNED := --quiet --require-hashes --only-binary :all: --no-deps
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: demo test lint docs lock fuzz differential

# Verifies a real nightly upgrade.
demo: $(VENV)/installed
	$(BIN)/python -m pip download $(PINNED) --dest .cache/demo/old -r fixtures/demo/old.txt
	$(BIN)/python -m pip download $(PINNED) --dest .cache/demo/new -r fixtures/demo/new.txt
	$(BIN)/wheelguard verify .cache/demo/new/*.whl --baseline .cache/demo/old/*.whl

# Compiled first, since under PYTHONDONTWRITEBYTECODE each of the tests' processes would compile it again.
test: $(VENV)/installed-for-tests
	$(BIN)/python -m compileall -q wheelguard
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile $(TESTS)

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the pages that come from the code.
docs: $(VENV)/installed
	$(BIN)/wheelguard explain --markdown --brief > docs/rules.md
	$(BIN)/wheelguard schema policy > docs/policy.schema.json
	$(BIN)/wheelguard schema report > docs/report.schema.json

# Pins the dependencies again. `make lock UPGRADE=--upgrade` moves them to the newest releases.
lock: $(VENV)/installed-for-tests
	$(COMPILE) $(UPGRADE) pyproject.toml --output-file requirements/runtime.txt
	$(COMPILE) $(UPGRADE) pyproject.toml --extra dask --group dev --constraint requirements/runtime.txt \
		--no-annotate --output-file requirements/dev.txt

# atheris is left out of the lock: it has wheels for few platforms.
fuzz: $(VENV)/installed-for-tests
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m tests.fuzz $(TARGET) $(SECONDS)

# Compares wheelguard with the real installers. `make differential CASES=500 SEED=7` is another run.
CASES ?= 5000
SEED ?= 0
JOBS ?= 2
differential: $(VENV)/installed-for-tests
	$(BIN)/python -m tests.differential --cases $(CASES) --seed $(SEED) --jobs $(JOBS) --keep .cache/differential

$(VENV)/installed: pyproject.toml requirements/runtime.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install $(PINNED) -r requirements/runtime.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed requirements/dev.txt
	$(BIN)/python -m pip install $(PINNED) -r requirements/dev.txt
	touch $@
