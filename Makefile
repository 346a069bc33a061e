PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test lint proto programs

demo: .venv/installed
	$(BIN)/basil demo

test: lint programs
	$(BIN)/pytest -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--python_out=proto --grpc_python_out=proto --mypy_out=quiet:proto \
		--mypy_grpc_out=quiet:proto proto/basiltamer_proto/v1/*.proto

# The tests run against a real Redis and a real Chromium.
programs: .venv/installed-dev
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
		{ [ -f /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release && \
		$(SUDO) apt-get update && $(SUDO) apt-get install -y chromium; } || \
		$(BIN)/playwright install --with-deps chromium
	@command -v redis-server >/dev/null || { \
		if command -v apt-get; then $(SUDO) apt-get update && $(SUDO) apt-get install -y redis-server; \
		elif command -v dnf; then $(SUDO) dnf install -y redis; \
		else brew install redis; fi; }

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
