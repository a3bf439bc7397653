# make setup PYTHON=python3.12   picks the interpreter.
# make setup CPU=1               on Linux, takes PyTorch's CPU build and saves several GB of CUDA.
PYTHON ?= python3
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
TOO_OLD := Lastro needs Python 3.11 or later, and $(PYTHON) is not. Name one: make setup PYTHON=python3.12

.PHONY: setup setup-studio demo test lint docs studio benchmark benchmark-documents
.NOTPARALLEL:

setup: .venv/.installed

setup-studio: .venv/.studio-installed

demo: setup
	@$(BIN)/lastro demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

docs: setup
	$(BIN)/python tests/test_public_surface.py

studio: setup-studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true $(BIN)/langgraph dev $(ARGS)

benchmark:
	@test -d "$(DATA)" || { echo 'Name a BEIR folder: make benchmark DATA=path/to/scifact' >&2; exit 2; }
	@$(MAKE) --no-print-directory --silent setup .venv-peers/.installed
	$(BIN)/python benchmarks/compare.py "$(DATA)" --peers .venv-peers/bin/python $(ARGS)

benchmark-documents:
	@test -d "$(DATA)" -a -n "$(WORK)" || { echo 'Name two folders: make benchmark-documents DATA=sets WORK=work' >&2; exit 2; }
	@$(MAKE) --no-print-directory --silent setup .venv-peers/.installed
	$(BIN)/python benchmarks/real_documents.py "$(DATA)" "$(WORK)" $(ARGS)

# The peers get Lastro's own versions of what does the heavy work.
.venv-peers/.installed: benchmarks/peers/requirements.txt constraints.txt
	$(PYTHON) -m venv .venv-peers
	grep -E '^(torch|sentence-transformers|transformers|chromadb)==' constraints.txt > .venv-peers/shared.txt
ifeq ($(CPU)-$(shell uname),1-Linux)
	.venv-peers/bin/pip install --constraint .venv-peers/shared.txt --no-deps --index-url $(TORCH_INDEX) torch
endif
	.venv-peers/bin/pip install --constraint .venv-peers/shared.txt --requirement benchmarks/peers/requirements.txt
	@touch $@

# pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo '$(TOO_OLD)' >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv. This takes a few minutes."
	$(INSTALL) pip
ifeq ($(CPU)-$(shell uname),1-Linux)
	$(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch
endif
	$(INSTALL) --editable '.[dev]'
	@touch $@

.venv/.studio-installed: .venv/.installed
	$(INSTALL) --editable '.[studio]'
	@touch $@
