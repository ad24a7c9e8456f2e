# `make train` takes these, as in `make train ALGO=ppo SEED=2 MINUTES=1 OPTIONS='-o difficulty=medium'`.
GAME = Lava-v0
# The strongest learner that needs no solver.
ALGO = $(if $(filter blast% Blast% BLAST%,$(GAME)),afterstate,expert-iteration)
OPTIONS =
SEED = 1
MINUTES = 5
# A new folder each time, so that no earlier run is in the way.
OUT := runs/$(GAME)-$(shell date +%Y%m%d-%H%M%S)

TARGET = $(abspath $(or $(CARGO_TARGET_DIR),target))
GAMES = $(filter-out gym suite,$(notdir $(wildcard envs/*)))
WHEELS = $(TARGET)/wheels
# Linking the site takes a minute even if nothing has changed. `make test SITE=` tests it as it is.
SITE = site
# Cargo builds a crate again for each set of features, so every call names the same packages.
CARGO_TEST = cargo test --locked --workspace
# The fuzz targets and the WebAssembly module do not train, and could not find libtorch.
TORCH_TEST = $(CARGO_TEST) --exclude bitgym-fuzz --exclude bitgym-wasm --features torch
# The Python files that import the extras. Only `test-extras` has what it takes to check their types.
USE_EXTRAS = $(wildcard python/bitgym/torch/*.py) $(patsubst %,python/bitgym/%.py,sb3 ray minari trl openenv inspect) python/examples benches/compare
# They have a process of their own, since the other tests fork, which is unsafe once JAX has started threads.
JAX_TESTS = python/tests/extras/test_jax.py python/tests/extras/test_jumanji.py

.PHONY: train check test test-rust test-web test-training test-python test-extras test-install
.PHONY: test-gpu test-model test-memory test-platforms test-cluster test-binary test-wheels
.PHONY: fuzz lint lint-rust build wheel dist package docs site compare libtorch tools

# Trains an agent, scores it and random play on levels that it has never seen, and films it.
train: build
	bin/bitgym train $(GAME) $(OPTIONS) --algo $(ALGO) --device auto --seed $(SEED) --minutes $(MINUTES) --out '$(OUT)'
	bin/bitgym eval $(GAME) $(OPTIONS) --agent random
	bin/bitgym eval $(GAME) $(OPTIONS) --agent '$(OUT)' --record '$(OUT)/test.bgr'
	bin/bitgym replay render '$(OUT)/test.bgr' --count 8 --out '$(OUT)/agent.gif'

# For everyday work: the Rust linters, and the tests that start no other program.
check: lint-rust
	$(CARGO_TEST) --lib $(GAMES:%=--test %) --test replay --test evaluation

test: test-rust test-web test-training test-python

# The tests that need the original games' answers are ignored, unless BITGYM_CONFORMANCE has those.
test-rust:
	$(CARGO_TEST) $(if $(BITGYM_CONFORMANCE),-- --include-ignored)

test-web:
	@if command -v npm >/dev/null && command -v "$${CHROMIUM:-chromium}" >/dev/null; then \
		$(MAKE) node_modules/installed test-binary $(SITE) && node --test --test-concurrency=1 tests/web/*.test.js; \
	else echo 'skipped: the tests of the web pages, which need npm and chromium'; [ -z "$$CI" ]; fi

# Linking libtorch slows every start, so only the tests that train run in that build.
test-training: libtorch .venv/installed
	$(TORCH_TEST) --lib learn::
	BITGYM_PYTHON='$(CURDIR)/.venv/bin/python' \
		$(TORCH_TEST) --test fuzz --test learning --test networks --test own --test runs --test train \
			--test manual --example own_learner --example own_module

test-python: test-wheels
	.venv/bin/pip install --quiet --no-deps --force-reinstall "$(WHEELS)"/*.whl
	.venv/bin/pytest python/tests --ignore python/tests/extras
	.venv/bin/python python/benches/instructions.py

# PyTorch, Stable-Baselines3, TorchRL, JAX, Minari, Ray, TRL, OpenEnv, Inspect and the examples. They take 7 GB.
test-extras: test-wheels .venv-extras/installed
	.venv-extras/bin/pip install --quiet --no-deps --force-reinstall "$(WHEELS)"/*.whl
	.venv-extras/bin/pytest python/tests/extras python/tests/test_manual.py $(JAX_TESTS:%=--ignore %)
	.venv-extras/bin/pytest $(JAX_TESTS)
	.venv-extras/bin/mypy $(USE_EXTRAS)

# Downloads SmolLM2-135M-Instruct, serves it on loopback, evaluates it, and trains it by GRPO.
test-model: test-wheels .venv-extras/installed
	.venv-extras/bin/pip install --quiet --no-deps --force-reinstall "$(WHEELS)"/*.whl
	BITGYM_TEST_MODEL=HuggingFaceTB/SmolLM2-135M-Instruct .venv-extras/bin/pytest python/tests/extras/test_real_model.py

# Checks every network and learner on an NVIDIA GPU, and times them.
test-gpu: build
	bin/bitgym check-device --device cuda

# Runs the manual's install commands for real, on the last commit.
test-install: dist
	tests/install.sh

# The contract tests under AddressSanitizer. A stable compiler has it, behind RUSTC_BOOTSTRAP.
test-memory:
	RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=address \
		cargo test --locked --target "$$(rustc --print host-tuple)" -p bitgym-suite --test contract

fuzz: libtorch
	fuzz/run.sh 10
	BITGYM_FUZZ_SECONDS=600 $(TORCH_TEST) --test fuzz -- --nocapture

# Arm under QEMU, Windows under Wine, and `cargo check` for macOS and MSVC.
test-platforms:
	tests/platforms.sh

# Ray on two network namespaces, as two hosts. It needs root.
test-cluster: test-wheels .venv-extras/installed
	.venv-extras/bin/pip install --quiet --no-deps --force-reinstall "$(WHEELS)"/*.whl
	tests/cluster.sh .venv-extras/bin

# The binary links only the CPU libraries, which are the same files in the libtorch with CUDA.
dist: build
	scripts/dist.py bin/bitgym --libtorch "$$(python3 scripts/libtorch.py --cpu)"

package:
	cargo package --locked --workspace --exclude bitgym-python --exclude bitgym-fuzz --exclude bitgym-wasm --exclude slide

# The manual as a searchable site, in target/book.
docs:
	@command -v mdbook >/dev/null || { echo 'error: mdBook is missing; run `cargo install mdbook`' >&2; exit 2; }
	mdbook build

# The games as a static site, in target/site. It fetches Rust's WebAssembly target.
site:
	scripts/build_site.py

# Measures us beside the peers, and rewrites docs/comparison.md. They take 7 GB.
compare: build wheel .venv-compare/installed
	.venv-compare/bin/pip install --quiet --no-deps --force-reinstall "$(WHEELS)"/*.whl
	.venv-compare/bin/python benches/compare --binary bin/bitgym --out docs

# The binary as `cargo test` builds it, which spares compiling it again with other features.
test-binary:
	$(CARGO_TEST) --test service --no-run

# The second wheel gets the binary of the training tests, which spares a release build.
test-wheels: wheel libtorch
	$(TORCH_TEST) --test train --no-run
	BITGYM_BINARY='$(TARGET)/debug/bitgym' \
		.venv/bin/pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$(WHEELS)" ./python/train
	$(MAKE) test-binary

wheel: .venv/installed
	rm -rf "$(WHEELS)"
	.venv/bin/maturin build --locked --release --out "$(WHEELS)"

# `cargo bench` and plain builds overwrite target/release/bitgym, so the full binary lives here.
build: libtorch
	cargo build --locked --release --features torch
	@mkdir -p bin
	install "$(TARGET)/release/bitgym" bin/bitgym

lint: lint-rust .venv/installed node_modules/installed
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --workspace --no-deps --all-features
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	npx prettier --check --log-level warn '**/*.{js,css}'
	npx eslint .
	npx tsc

lint-rust: libtorch
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings

node_modules/installed: package-lock.json
	npm ci --no-audit --no-fund
	touch $@

.venv/installed: scripts/requirements-dev.txt
.venv-extras/installed: scripts/requirements-extras.txt
.venv-compare/installed: benches/compare/requirements.txt
.venv/installed .venv-extras/installed .venv-compare/installed: | tools
	@python3 -c 'import ensurepip' 2>/dev/null || { echo "error: Python's venv is missing (python3-venv on Debian)" >&2; exit 2; }
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement $^
	touch $@

# Cargo cannot see that the link has moved, as it does when a GPU comes or goes. Building torch-sys
# again renews the list of libraries and the rpath of everything that links libtorch.
libtorch: tools
	@before=$$(readlink .libtorch); python3 scripts/libtorch.py --link .libtorch >/dev/null && \
	if [ -n "$$before" ] && [ "$$before" != "$$(readlink .libtorch)" ]; then \
		cargo clean --locked -p torch-sys && cargo clean --locked -p torch-sys --release; fi

tools:
	@command -v cargo >/dev/null || { echo 'error: Rust is missing; see https://rustup.rs' >&2; exit 2; }
	@command -v $${CXX:-c++} >/dev/null || { echo 'error: a C++ compiler is missing; install g++ or clang' >&2; exit 2; }
	@python3 -c 'import sys, pip; sys.exit(sys.version_info < (3, 10))' 2>/dev/null || \
		{ echo 'error: Python 3.10 or later with pip is missing; it fetches libtorch and runs tests' >&2; exit 2; }
