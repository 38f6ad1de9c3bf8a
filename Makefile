PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo serve test chaos bench lint format install up down pins check-pins

demo: $(INSTALLED)
	$(BIN)/accgap demo

serve: $(INSTALLED)
	$(BIN)/accgap serve

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile

chaos: $(INSTALLED)
	CHAOS_FAULTS=200 $(BIN)/pytest -s tests/chaos

bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints/dev.txt ctranslate2
	$(BIN)/python -m benchmarks $(BENCH)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

up: .env
	mkdir -p lab/config lab/models
	docker compose up --build --detach --wait
	@echo "The API is on $$(docker compose port api 8000). Make a token with: docker compose exec api accgap token create $$USER --role admin"

down:
	docker compose down

SECRET = $$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
.env:
	umask 077 && printf 'POSTGRES_PASSWORD=%s\nREDIS_PASSWORD=%s\nCOMPOSE_PROFILES=%s\n' \
	  $(SECRET) $(SECRET) $$(nvidia-smi -L >/dev/null 2>&1 && echo gpu || echo cpu) > $@

GPU_PINS = $(BIN)/uv pip compile pyproject.toml --extra gpu --quiet --no-header --no-annotate \
  --python-version 3.12 --python-platform x86_64-manylinux_2_39

pins: $(INSTALLED)
	$(GPU_PINS) --upgrade --output-file constraints/gpu.txt

check-pins: $(INSTALLED)
	$(GPU_PINS) --constraints constraints/gpu.txt | diff - constraints/gpu.txt

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "accgap needs Python 3.11 or newer; try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints/dev.txt --editable '.[dev]'
	touch $@
