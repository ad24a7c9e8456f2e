# `make train` takes these, as in `make train SEED=2 MINUTES=1 OPTIONS='-o difficulty=medium'`.
GAME = Lava-v0
OPTIONS =
SEED = 1
MINUTES = 5
# A new folder each time, so that no earlier run is in the way.
OUT := runs/$(GAME)-$(shell date +%Y%m%d-%H%M%S)

.PHONY: train test test-web build lint libtorch

# Trains an agent, scores it and random play on levels that it has never seen, and films it.
train: build
	bin/bitgym train $(GAME) $(OPTIONS) --seed $(SEED) --minutes $(MINUTES) --out '$(OUT)'
	bin/bitgym eval $(GAME) $(OPTIONS) --agent random
	bin/bitgym eval $(GAME) $(OPTIONS) --agent '$(OUT)' --record '$(OUT)/test.bgr'
	bin/bitgym replay render '$(OUT)/test.bgr' --count 8 --out '$(OUT)/agent.gif'

# Linking libtorch slows every start, so only the tests that train run in that build.
test: libtorch .venv/installed
	cargo test --locked --workspace
	@if command -v npm >/dev/null && command -v "$${CHROMIUM:-chromium}" >/dev/null; then $(MAKE) test-web; \
	else echo 'skipped: the tests of the web pages, which need npm and chromium'; [ -z "$$CI" ]; fi
	BITGYM_PYTHON='$(CURDIR)/.venv/bin/python' cargo test --locked --workspace --features torch --lib --test learning --test runs --test train

test-web: node_modules/installed
	cargo test --locked --workspace --test service --no-run
	node --test --test-concurrency=1 tests/web/*.test.js

# `cargo bench` and plain builds overwrite target/release/bitgym, so the full binary lives here.
build: libtorch
	cargo build --locked --release --features torch
	@mkdir -p bin
	install "$${CARGO_TARGET_DIR:-target}/release/bitgym" bin/bitgym

lint: libtorch .venv/installed node_modules/installed
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --workspace --all-targets --features torch -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --workspace --no-deps --features torch
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy --strict scripts
	npx prettier --check --log-level warn '**/*.{js,css}'
	npx eslint .
	npx tsc

node_modules/installed: package-lock.json
	npm ci --no-audit --no-fund
	touch $@

.venv/installed: scripts/requirements-dev.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --requirement $<
	touch $@

libtorch:
	@command -v cargo >/dev/null || { echo 'error: Rust is missing; see https://rustup.rs' >&2; exit 2; }
	@command -v $${CXX:-c++} >/dev/null || { echo 'error: a C++ compiler is missing (g++ or clang)' >&2; exit 2; }
	@command -v python3 >/dev/null || { echo 'error: Python 3 is missing; its pip fetches libtorch' >&2; exit 2; }
	@python3 scripts/libtorch.py
