# make torch                     adds PyTorch to the active environment, or to .venv. VENV=path names another.
# make setup PYTHON=python3.12   picks the interpreter.
# make setup CPU=0               takes PyTorch with CUDA, which Linux otherwise gets only with an NVIDIA GPU.
PYTHON ?= python3
CPU ?= $(shell nvidia-smi --list-gpus >/dev/null 2>&1 && echo 0 || echo 1)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

BIN := .venv/bin
VENV ?= $(or $(VIRTUAL_ENV),.venv)
# With this layout, setuptools gives a general notice about editable installs, which pip shows as a warning.
INSTALL := PYTHONWARNINGS='ignore:Editable installation' $(BIN)/python -m pip install --quiet --constraint constraints.txt
TOO_OLD := Lastro needs Python 3.11 or later, and $(PYTHON) is not. Name one: make setup PYTHON=python3.12
NO_TORCH := The CPU build of PyTorch could not be installed. Name a mirror in TORCH_INDEX, or add CPU=0 to take the build with CUDA.

# On Linux, the PyTorch on PyPI brings several GB of CUDA. The CPU build comes from the indexes that pip is
# set up with, if they have it, or else from PyTorch's own.
ifeq ($(CPU)-$(shell uname),1-Linux)
CPU_TORCH := install --quiet --no-deps $(shell grep '^torch==' constraints.txt)+cpu
install_cpu_torch = $(1)/pip $(CPU_TORCH) 2>/dev/null || $(1)/pip $(CPU_TORCH) --index-url $(TORCH_INDEX) \
	|| { echo '$(NO_TORCH)' >&2; exit 1; }
endif

.PHONY: setup setup-studio torch demo test lint docs studio benchmark benchmark-documents
.NOTPARALLEL:

setup: .venv/.installed

setup-studio: .venv/.studio-installed

# The packages of the extras `torch` and `pages`. Naming the extras would install Lastro itself again.
torch: $(if $(filter .venv,$(VENV)),.venv/.lastro-installed)
	@echo "Installing PyTorch into $(VENV). This takes a few minutes."
	@$(call install_cpu_torch,"$(VENV)/bin")
	@"$(VENV)/bin/pip" install --quiet --constraint constraints.txt torch transformers sentence-transformers faiss-cpu

demo: .venv/.lastro-installed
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
	@$(call install_cpu_torch,.venv-peers/bin)
	.venv-peers/bin/pip install --constraint .venv-peers/shared.txt --requirement benchmarks/peers/requirements.txt
	@touch $@

# pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo '$(TOO_OLD)' >&2; exit 1; }
	$(PYTHON) -m venv .venv

# Lastro alone. Python compiles the few modules that are used when they are first imported.
.venv/.lastro-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Lastro into .venv."
	@$(INSTALL) pip
	@$(INSTALL) --no-compile --editable .
	@touch $@

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Lastro, PyTorch and the tools for development into .venv. This takes a few minutes."
	@$(INSTALL) pip
	@$(call install_cpu_torch,$(BIN))
	@$(INSTALL) --editable '.[dev,torch]'
	@touch .venv/.lastro-installed $@

.venv/.studio-installed: .venv/.lastro-installed
	@$(INSTALL) --editable '.[studio]'
	@touch $@
