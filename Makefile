PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
INSTALL := $(BIN)/pip install --quiet --no-compile -c constraints.txt

# Unlike pip's own compiling, this leaves out the libraries' tests and can run beside the lint. It
# passes over the few files that are written for another Python.
compile = $(BIN)/python -m compileall -qq -x '/tests/' .venv/lib services clients proto || true

.PHONY: demo test lint proto programs browser warm

demo: .venv/installed
	@$(compile)
	$(BIN)/basil demo

test:
	$(MAKE) --no-print-directory -j 3 lint programs browser warm
	$(BIN)/pytest -n 3

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

warm: .venv/installed-dev
	@$(compile)
	$(BIN)/python tests/warm_up.py

proto: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--python_out=proto --grpc_python_out=proto --mypy_out=quiet:proto \
		--mypy_grpc_out=quiet:proto proto/basiltamer_proto/v1/*.proto

# $(call need,PROGRAM,APT PACKAGE,DNF PACKAGE,HOMEBREW FORMULA) installs a program that is missing.
need = command -v $(1) >/dev/null || \
	if command -v apt-get; then $(SUDO) apt-get update && $(SUDO) apt-get install -y $(2); \
	elif command -v dnf; then $(SUDO) dnf install -y $(3); \
	else brew install $(4); fi

# $(call unpack,PROGRAM) takes it from its Debian package, as installing that would start a server.
unpack = command -v $(1) >/dev/null || test -x $(BIN)/$(1) || \
	( cd .venv && { apt-get download $(1) || { $(SUDO) apt-get update && apt-get download $(1); }; } && \
	dpkg -x $(1)_*.deb $(1) && cp $(1)/usr/bin/* bin/ ) >/dev/null 2>&1 || true

has_browser = { command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null

# The tests use real parts. Without apt or micromamba, those of the proxy and deploy/ are skipped.
programs: | $(BIN)/python
	@$(call need,redis-server,redis-server,redis,redis)
	@$(has_browser) || { [ -f /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release && \
		$(SUDO) apt-get update && $(SUDO) apt-get install -y chromium; } || true
	@$(call unpack,caddy)
	@$(call unpack,prometheus)
	@$(call unpack,promtool)
	@test -x $(BIN)/kustomize || ! command -v micromamba >/dev/null || \
		{ micromamba create -qy -p "$(CURDIR)/.venv/conda" -c conda-forge docker-compose kustomize && \
		cp .venv/conda/bin/docker-compose .venv/conda/bin/kustomize $(BIN); }
	@$(call need,pgrep,procps,procps-ng,proctools)
	@$(call need,npm,npm,npm,node)
	@test -d examples/node/node_modules || npm install --silent --no-package-lock --prefix examples/node

# Where the system has no Chromium to give, Playwright fetches its own.
browser: programs .venv/installed-dev
	@$(has_browser) || $(BIN)/playwright install --with-deps chromium

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/installed
