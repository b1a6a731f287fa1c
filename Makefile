PYTHON ?= python3
BIN := .venv/bin
DEMO_RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
KERNEL_TESTS := tests/fire_sim/test_*.py tests/fire_sim/envs/test_thesis_rules.py \
	tests/esp_fire/test_network.py tests/esp_fire/rl tests/esp_fire/control

.PHONY: demo test test-no-jit lint

# From random weights and at full pace, so that the learning curve starts low.
demo: .venv/.installed
	$(BIN)/esp-fire evolve --scenario gale --task guided --no-curriculum --episodes 25000 \
		--validate-every 25 --validation-fires 100 --out $(DEMO_RUN)
	$(BIN)/esp-fire replay $(DEMO_RUN) flank --out $(DEMO_RUN)/replay.html --open

# With bounds checks on. Most of the time goes on compiling, which more processes would only repeat.
test: .venv/.installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -rfEs -n 2 --dist worksteal

test-no-jit: .venv/.installed-dev
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -n 2 -m "not slow" $(KERNEL_TESTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
