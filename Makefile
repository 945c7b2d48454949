PYTHON ?= python3
BIN := .venv/bin
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: run test mypy pytest test-replicas test-install

run: .venv/run-installed
	$(BIN)/python manage.py serve $(if $(BIND),--bind $(BIND))

test: .venv/test-installed chromium libreoffice
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(MAKE) -j 2 mypy pytest

mypy:
	GROUNDEDBERT_HOME=.mypy_cache/home $(BIN)/mypy

pytest:
	$(BIN)/pytest -n 2 --dist loadgroup

# Two real replicas with PostgreSQL, nginx and a mock S3. It installs the first two with apt-get if they are missing.
test-replicas: .venv/deployment-installed
	@ls /usr/lib/postgresql/*/bin/initdb /usr/sbin/nginx || \
	{ $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq postgresql nginx-light openssl; }
	$(BIN)/pytest tests/deployment --ignore=tests/deployment/test_install.py

# A wheel and a git install, each in a new environment.
test-install: .venv/test-installed
	$(BIN)/pytest tests/deployment/test_install.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run-installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

.venv/test-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e '.[dev]'
	touch $@ .venv/run-installed

.venv/deployment-installed: .venv/test-installed
	$(BIN)/python -m pip install -e '.[deployment-tests]'
	touch $@

# The browser tests use the system's Chromium or Chrome if there is one.
.PHONY: chromium
chromium: .venv/test-installed
	@if command -v chromium || command -v chromium-browser || command -v google-chrome; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get; then apt-get update -qq && apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi

# The tests of the table reader have LibreOffice save their workbooks.
.PHONY: libreoffice
libreoffice:
	@command -v soffice || { command -v apt-get && $(SUDO) apt-get update -qq && \
	$(SUDO) apt-get install -y -qq --no-install-recommends libreoffice-calc-nogui; } || \
	{ echo "The tests need LibreOffice Calc. Install it, so that soffice is on the PATH."; exit 1; }
