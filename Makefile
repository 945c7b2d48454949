PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test

run: .venv/run-installed
	$(BIN)/python manage.py serve $(if $(BIND),--bind $(BIND))

test: .venv/test-installed chromium
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	GROUNDEDBERT_HOME=.mypy_cache/home $(BIN)/mypy
	$(BIN)/pytest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run-installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

.venv/test-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e '.[dev]'
	touch $@ .venv/run-installed

# The browser tests use the system's Chromium or Chrome if there is one.
.PHONY: chromium
chromium: .venv/test-installed
	@if command -v chromium || command -v chromium-browser || command -v google-chrome; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get; then apt-get update -qq && apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi
