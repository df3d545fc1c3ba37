# make demo [TABLE=path]   build and install the library, then build and run a C++ program on it
# make sql [WAREHOUSE=dir] build a DuckDB extension, and open a prompt on the demo's tables or yours
# make test                the Rust, C, C++ and interop tests
# make install PREFIX=dir  headers, both libraries, the CMake package and paimon.pc
# make wheel               the Python package, with the library inside
# docs/engine/building.md lists the other targets and the variables.

PROFILE ?= release
PREFIX ?= /usr/local
PYTHON ?= python3
PAIMON_TOOLS ?= .tools
ONLY ?=
SOAK_SECONDS ?= 600
# The targets that a newcomer runs first leave out the features that take long to build.
PAIMON_FULL ?= $(if $(filter-out library install demo duckdb sql,$(MAKECMDGOALS)),ON,OFF)

OUTPUT := $(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
LIBRARY_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))/$(OUTPUT)
BUILD := build/$(OUTPUT)
CARGO_FLAGS := --locked --profile $(PROFILE) $(if $(filter ON,$(PAIMON_FULL)),--all-features)
VENV := $(PAIMON_TOOLS)/venv
CBINDGEN := $(PAIMON_TOOLS)/bin/cbindgen
CARGO_FUZZ := $(PAIMON_TOOLS)/bin/cargo-fuzz
CMAKE := $(VENV)/bin/cmake
WHEEL_BACKEND := $(VENV)/bin/scikit-build-core
SEAWEEDFS := $(if $(shell command -v micromamba),$(PAIMON_TOOLS)/seaweedfs/bin/weed)
REST_SERVER := $(PAIMON_TOOLS)/rest-server/installed
WITH_S3 := $(PYTHON) scripts/with_s3.py
REQUIREMENTS := capi-tests/python/requirements.txt
PYTHON_TOOLS := $(VENV)/installed-$(firstword $(shell cksum $(REQUIREMENTS)))
ENGINE_REQUIREMENTS := capi-tests/python/engines/requirements.txt
ENGINE_TOOLS := $(VENV)/installed-$(firstword $(shell cksum $(ENGINE_REQUIREMENTS)))
HDFS := $(PAIMON_TOOLS)/hdfs/installed
DUCKDB_HEADER := $(PAIMON_TOOLS)/duckdb/include/duckdb.hpp
EXTENSION := $(BUILD)/duckdb/paimon.duckdb_extension
VERSION := $(shell sed -n '/^version = /{s/[^0-9.]//g;p;q}' Cargo.toml)
PACKAGE := libpaimon-$(VERSION)-linux-$(shell uname -m)

# Some shells leave the tilde of `PREFIX=~/dir` as it is.
home = $(if $(filter ~/%,$(firstword $1)),$(patsubst ~/%,$(HOME)/%,$1),$1)

MAKEFLAGS += --no-print-directory

export PAIMON_TOOLS PAIMON_FULL
export PAIMON_PROFILE := $(PROFILE)
export PAIMON_LIBRARY := $(LIBRARY_DIR)/libpaimon.so

.PHONY: library install package wheel demo duckdb sql test test-rust test-native test-python \
	test-engines tools header check-header check-abi check-frozen freeze-abi conformance bench \
	bench-search bench-tpch soak fuzz lint clean
.DELETE_ON_ERROR:

library:
	MAKEFLAGS= cargo build $(CARGO_FLAGS)

install: $(CMAKE)
	$(CMAKE) -S . -B $(BUILD)/cmake -DPAIMON_CARGO_PROFILE=$(PROFILE) --log-level=WARNING \
		$(foreach feature,HDFS JDBC FULL_TEXT,-DPAIMON_$(feature)=$(PAIMON_FULL))
	$(CMAKE) --build $(BUILD)/cmake
	$(CMAKE) --install $(BUILD)/cmake --prefix "$(call home,$(PREFIX))"

package:
	rm -rf $(BUILD)/$(PACKAGE)
	$(MAKE) install PREFIX=$(BUILD)/$(PACKAGE) DESTDIR=
	tar -czf $(BUILD)/$(PACKAGE).tar.gz -C $(BUILD) --owner=0 --group=0 --sort=name $(PACKAGE)
	@echo $(BUILD)/$(PACKAGE).tar.gz

wheel: $(WHEEL_BACKEND)
	rm -rf $(BUILD)/wheel
	$(VENV)/bin/pip wheel --verbose --no-build-isolation --no-deps --no-index -w $(BUILD)/wheel .
	@echo $(BUILD)/wheel/*.whl

demo:
	$(MAKE) install PREFIX=$(BUILD)/prefix
	$(CMAKE) -S examples -B $(BUILD)/examples --log-level=WARNING \
		-DCMAKE_PREFIX_PATH="$(CURDIR)/$(BUILD)/prefix"
	$(CMAKE) --build $(BUILD)/examples
ifdef TABLE
	@$(BUILD)/examples/show_table "$(call home,$(TABLE))"
else
	@rm -rf $(BUILD)/warehouse
	@$(BUILD)/examples/quickstart $(BUILD)/warehouse
endif

duckdb: $(DUCKDB_HEADER)
	$(MAKE) install PREFIX=$(BUILD)/prefix
	$(CMAKE) -S integrations/duckdb -B $(BUILD)/duckdb --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
		-DCMAKE_PREFIX_PATH="$(CURDIR)/$(BUILD)/prefix;$(abspath $(PAIMON_TOOLS))/duckdb"
	$(CMAKE) --build $(BUILD)/duckdb

# A copy of the demo's, which `make demo` would start afresh.
PLAYGROUND := build/playground

$(PLAYGROUND): | duckdb
	$(MAKE) demo >/dev/null
	cp -R $(BUILD)/warehouse $@

# The query goes through the environment, where its quotes need no escapes.
sql: export PAIMON_QUERY := $(value QUERY)
sql: SQL_TABLE := $(if $(TABLE)$(WAREHOUSE),$(TABLE),$(PLAYGROUND)/shop.db/orders)
sql: duckdb $(PYTHON_TOOLS) $(if $(TABLE)$(WAREHOUSE),,$(PLAYGROUND))
	@$(VENV)/bin/python integrations/duckdb/sql.py --warehouse="$(call home,$(WAREHOUSE))" -- \
		$(EXTENSION) "$(call home,$(SQL_TABLE))" "$$PAIMON_QUERY"

test: test-rust test-native test-python

# The tests share the profile's dependencies, while our own code builds quickly and with its checks.
CHECKED := $(foreach setting,opt-level=0 debug-assertions=true overflow-checks=true \
	codegen-units=16, \
	--config profile.$(PROFILE).package.libpaimon.$(setting))

CARGO_TEST = cargo test $(CARGO_FLAGS) --quiet --lib $(CHECKED) $(ONLY)

# Of the ignored tests, the first measures the memory of its whole process, and one needs S3. The
# others need the corpus or HDFS.
test-rust: $(SEAWEEDFS)
	$(CARGO_TEST)
	$(WITH_S3) $(CARGO_TEST) -- --ignored --test-threads=1 --skip corpus_ --skip hdfs_

# Each file in capi-tests/c and capi-tests/cpp is a program.
NATIVE_SOURCES := $(wildcard capi-tests/c/*$(ONLY)*.c capi-tests/cpp/*$(ONLY)*.cpp)
NATIVE_TESTS := $(addprefix $(BUILD)/,$(basename $(NATIVE_SOURCES)))
HEADERS := $(wildcard include/paimon/*.h* include/paimon/cpp/* examples/*.h* capi-tests/*/*.h*)
TEST_FLAGS = -Wall -Wextra -Wpedantic -Werror -pthread -Iinclude -Iexamples $< -o $@ \
	-L"$(LIBRARY_DIR)" -lpaimon -Wl,-rpath,"$(LIBRARY_DIR)"

$(BUILD)/%: %.c $(HEADERS) | library
	@mkdir -p $(@D)
	$(CC) -std=c11 -g $(CFLAGS) $(TEST_FLAGS)

$(BUILD)/%: %.cpp $(HEADERS) | library
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(CXXFLAGS) $(TEST_FLAGS)

NATIVE_BENCHMARKS := $(addprefix $(BUILD)/,$(basename $(wildcard benchmarks/native/*.cpp)))

test-native: library $(NATIVE_TESTS) $(NATIVE_BENCHMARKS) $(if $(ONLY),,check-abi)
	@scripts/run-native-tests.sh $(NATIVE_TESTS)

soak: $(BUILD)/capi-tests/cpp/soak
	@rm -rf $(BUILD)/soak
	PAIMON_SOAK_SECONDS=$(SOAK_SECONDS) $< $(BUILD)/soak

# Its time should go to the library, and not to checking rows.
$(BUILD)/capi-tests/cpp/soak: private CXXFLAGS += -O1

# Each directory holds the interface of a release, and may hold a program that was written for it.
FROZEN := $(wildcard capi-tests/frozen/v*)
FROZEN_TESTS := $(addprefix $(BUILD)/,$(basename $(wildcard $(FROZEN:=/engine.cpp))))
ABI_VERSION = $(shell sed -n 's/^.define PAIMON_ABI_VERSION //p' include/paimon/paimon.h)

# It must still compile with today's headers, but is built with those of its release.
$(FROZEN_TESTS): $(BUILD)/%: %.cpp $(HEADERS) $(wildcard $(FROZEN:=/paimon/*)) | library
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -Wall -Wextra -Wpedantic -Werror -Iinclude -fsyntax-only $<
	$(CXX) -std=c++17 $(CXXFLAGS) -I$(<D) $(TEST_FLAGS)

check-abi: check-frozen $(FROZEN_TESTS) $(NATIVE_TESTS)
	@scripts/run-native-tests.sh $(FROZEN_TESTS)
	@$(PYTHON) scripts/check_exports_called.py $(filter-out %/soak,$(NATIVE_TESTS))

check-frozen: library
	@$(PYTHON) scripts/frozen_abi.py check "$(PAIMON_LIBRARY)" $(FROZEN)

freeze-abi: library
	$(PYTHON) scripts/frozen_abi.py freeze "$(PAIMON_LIBRARY)" capi-tests/frozen/v$(ABI_VERSION)

test-python: library tools
	$(WITH_S3) $(VENV)/bin/python -m pytest -q -k "$(ONLY)"

# The slow tests in capi-tests/python/engines, and those of `test-python` that build on the package.
test-engines: library $(ENGINE_TOOLS) $(HDFS)
	scripts/install-system-packages.sh clang default-jdk-headless libzstd-dev pkg-config \
		krb5-admin-server krb5-kdc krb5-user libpostgresql-jdbc-java libxerial-sqlite-jdbc-java \
		openssl postgresql
	$(MAKE) tools
	$(if $(ONLY),,PYTHONPATH=python:capi-tests/python $(VENV)/bin/python -m stores.hdfs \
		$(CARGO_TEST) -- --ignored hdfs_)
	PAIMON_REQUIRE_TOOLS=1 $(VENV)/bin/python -m pytest -q -k "$(ONLY)" \
		$(patsubst %,capi-tests/python/tests/test_%.py,packaging duckdb* acero guides) \
		capi-tests/python/engines

CORPUS := $(or $(PAIMON_CONFORMANCE),../shared/conformance)

conformance: library $(PYTHON_TOOLS)
	PAIMON_CONFORMANCE="$(CORPUS)" $(CARGO_TEST) -- --ignored corpus_
	scripts/check-conformance.sh $(VENV)/bin/python "$(CORPUS)"

RUNS ?= 3
SCALE ?= 1
BENCH_PROGRAMS := $(BUILD)/benchmarks/native
ROCKSDB_BENCHMARK := $(BENCH_PROGRAMS)/rocksdb/lookups
BENCH = @$(VENV)/bin/python -m benchmarks --runs "$(RUNS)" --scale "$(SCALE)" \
	--programs $(BENCH_PROGRAMS) --extension $(EXTENSION)

bench: library duckdb $(PYTHON_TOOLS) $(NATIVE_BENCHMARKS) $(ROCKSDB_BENCHMARK)
	$(BENCH) "$(ONLY)"

bench-search: library $(PYTHON_TOOLS) $(BENCH_PROGRAMS)/vector_queries
	$(BENCH) "$(or $(ONLY),ivf-* diskann)"

bench-tpch: library duckdb $(PYTHON_TOOLS)
	$(BENCH) tpch

$(ROCKSDB_BENCHMARK): benchmarks/native/rocksdb/lookups.cpp
	scripts/install-system-packages.sh librocksdb-dev
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(CXXFLAGS) -Wall -Wextra -Wpedantic -Werror -pthread $< -o $@ -lrocksdb

$(NATIVE_BENCHMARKS) $(ROCKSDB_BENCHMARK): $(wildcard benchmarks/native/*.hpp)
$(NATIVE_BENCHMARKS) $(ROCKSDB_BENCHMARK): private CXXFLAGS += -O2

FUZZ := build/fuzz
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= $$(ls $(FUZZ)/corpus)

# A test writes the seeds. The corpus stays, so each run goes on from the last.
fuzz: override ONLY = each_target_accepts_its_seeds
fuzz: $(CARGO_FUZZ) fuzz/Cargo.lock
	PAIMON_FUZZ_CORPUS="$(CURDIR)/$(FUZZ)/corpus" $(CARGO_TEST)
	MAKEFLAGS= RUSTC_WRAPPER="$(CURDIR)/fuzz/instrument-parsers.sh" \
		$(CARGO_FUZZ) build --dev --sanitizer none --target-dir "$(CURDIR)/$(FUZZ)/target"
	scripts/fuzz.sh $(FUZZ)/target/*/debug/parsers $(FUZZ) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

fuzz/Cargo.lock: Cargo.lock
	cp $< $@

tools: $(PYTHON_TOOLS) $(CMAKE) $(SEAWEEDFS) $(REST_SERVER) $(DUCKDB_HEADER) \
	$(if $(shell command -v javac),$(PAIMON_TOOLS)/java/installed)

header: $(CBINDGEN)
	scripts/generate-header.sh $(CBINDGEN) include

check-header: $(CBINDGEN)
	scripts/generate-header.sh $(CBINDGEN) build/header
	@diff -u include/paimon/paimon.h build/header/paimon/paimon.h && \
		diff -u include/exports.txt build/header/exports.txt || \
		{ echo "The header is stale: run 'make header'."; exit 1; }

lint: check-header $(PYTHON_TOOLS)
	cargo fmt --check
	rustfmt --check --edition 2024 fuzz/main.rs
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	cargo clippy $(CARGO_FLAGS) $(CHECKED) --all-targets -- -D warnings

clean:
	rm -rf build
	cargo clean

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(CMAKE): | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet 'cmake>=3.20'

$(WHEEL_BACKEND): | $(CMAKE)
	$(VENV)/bin/pip install --quiet "$$(grep -o 'scikit-build-core>=[^"]*' pyproject.toml)"

$(PYTHON_TOOLS): | $(WHEEL_BACKEND)
	$(VENV)/bin/pip install --quiet -r $(REQUIREMENTS)
	touch $@

$(ENGINE_TOOLS): | $(PYTHON_TOOLS)
	$(VENV)/bin/pip install --quiet -r $(ENGINE_REQUIREMENTS)
	touch $@

$(DUCKDB_HEADER): scripts/install-duckdb-headers.sh
	$< $(@D)

$(PAIMON_TOOLS)/java/installed: | $(PYTHON_TOOLS)
	$(VENV)/bin/python scripts/install_java_peer.py $(@D)
	touch $@

$(HDFS): | $(PYTHON_TOOLS)
	$(VENV)/bin/python scripts/install_java_peer.py $(@D) hdfs
	touch $@

# Later wheels leave out Apache's REST test server. It runs in a process of its own.
$(REST_SERVER): | $(PYTHON_TOOLS)
	$(VENV)/bin/pip install --quiet --no-deps --no-compile --upgrade --target $(@D) pypaimon==1.4.1
	touch $@

$(PAIMON_TOOLS)/seaweedfs/bin/weed:
	micromamba create --yes --quiet --prefix $(PAIMON_TOOLS)/seaweedfs -c conda-forge seaweedfs=4.18

$(CBINDGEN):
	cargo install cbindgen --version 0.29.4 --locked --debug --quiet --root $(PAIMON_TOOLS)

$(CARGO_FUZZ):
	cargo install cargo-fuzz --version 0.13.2 --locked --debug --quiet --root $(PAIMON_TOOLS)
