# Each target installs what it lacks: Debian packages with apt, Python packages into $(VENV).
#
#   make demo       fuse a graph, check the result and time it; needs no Python
#   make test       the C++ and the Python tests
#   make wheel      build the Python package's wheel, in dist/
#   make opinfo     compare all of PyTorch's OpInfo entries with eager mode; takes half an hour
#   make tsan       the stream tests under ThreadSanitizer
#   make sanitize   the C++ tests under AddressSanitizer and UBSan
#   make fuzz       fuzz each reader of files for ten minutes
#   make aarch64    build everything for AArch64, and run a sample of every C++ suite under qemu
#   make bench      race the other compilers on BENCH_GROUPS, and print the tables of the docs
#   make replay     list the kernels that differ from those of the commit BASE
#   make gpu-check  pack the tests and the race for a machine with a GPU; see docs/gpus.md
#   make lint       formatting, clang-tidy, ruff, mypy and the direction of includes
#   make format     rewrite the sources in the project's format
#   make deps       only install

BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell nproc)
DEMO ?= examples/block_tail.frit
BASE ?= HEAD
BENCH_GROUPS ?= fusion wide_s wide_m wide_l small matmul irregular models vision decode \
                published provider quantised wide llama first_result train

# The packages of one group in cmake/Dependencies.cmake.
needed_by = $(sort $(shell sed -n 's/^ *frit_need.$(1) \([^ ]*\) .*/\1/p' cmake/Dependencies.cmake))
BUILD_PACKAGES := cmake ninja-build ccache lld-22 $(call needed_by,build)
TEST_PACKAGES := $(call needed_by,test)
PYTHON_PACKAGES := python3-venv $(call needed_by,python)
AARCH64_PACKAGES := g++-aarch64-linux-gnu qemu-user
SANITIZER_PACKAGES := clang-22 libclang-rt-22-dev
LINT_PACKAGES := clang-format-22 clang-tidy-22

CODE_FOLDERS := $(wildcard include src cli provider python examples tests benchmarks tools)
CXX_FILES = $(shell find $(CODE_FOLDERS) -name '*.[ch]pp' -o -name '*.[ch]')
PIP := $(VENV)/bin/python -m pip --quiet --disable-pip-version-check
# Clang lacks some of GCC's flags, and finds deprecated calls inside GCC 12's own stable_sort.
CLANG_TIDY := run-clang-tidy-22 -config-file=.clang-tidy -quiet -hide-progress -j $(JOBS) \
              -extra-arg=-Wno-unknown-warning-option -extra-arg=-Wno-deprecated-declarations

export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# The Python build would call the compiler by another name, and so miss ccache.
export CXX := $(CXX)
# Packages are installed without bytecode. Unless Python may write it, each start compiles PyTorch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test architectures opinfo tsan aarch64 bench gpu-check lint tidy format deps build command python-package \
        replay wheel sanitize fuzz sanitized-build build-packages test-packages python-packages \
        lint-packages onnxruntime-headers
.NOTPARALLEL:

command: build-packages
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_ARGS)
	cmake --build $(BUILD) --target frit_cli

demo: command
	$(BUILD)/frit explain $(DEMO)
	$(BUILD)/frit run $(DEMO) --check --time

# NVIDIA's wheels have a ptxas and an nvdisasm for machines without them.
WHEEL_TOOLS = $$(echo $(abspath $(VENV))/lib/*/site-packages/nvidia/cu*/bin | tr " " :)
test: build python-package wheel
	PATH="$$PATH:$(WHEEL_TOOLS)" ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	FRIT_BUILD=$(BUILD) FRIT_WHEELS=dist $(VENV)/bin/python -m pytest --quiet

wheel: build-packages onnxruntime-headers $(VENV)/group-build
	$(PIP) wheel --no-build-isolation --no-deps --wheel-dir dist .

architectures: python-package
	$(VENV)/bin/python tests/python/architectures.py

opinfo: python-package
	$(VENV)/bin/python tests/python/opinfo.py $(OPINFO_ARGS)

# GCC 12's sanitizer cannot start where many address bits are random. Some containers forbid setarch.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
tsan: build
	cmake --build $(BUILD) --target stream_tsan
	FRIT_CACHE_MEGABYTES=0 TSAN_OPTIONS=halt_on_error=1 \
	  $(FIXED_ADDRESSES) $(BUILD)/tests/stream_tsan --gtest_brief=1

SANITIZED := $(BUILD)/sanitized
# LLVM's archives are not instrumented, and would not unpoison what its headers have poisoned.
SANITIZER_OPTIONS := ASAN_OPTIONS=allow_user_poisoning=0:allocator_may_return_null=1 \
                     UBSAN_OPTIONS=print_stacktrace=1 FRIT_CACHE_MEGABYTES=0
FUZZ_ARGS ?= -max_total_time=600
sanitized-build: build-packages test-packages
	@tools/install_packages.sh $(SANITIZER_PACKAGES)
	cmake -S . -B $(SANITIZED) -G Ninja --log-level=WARNING -DFRIT_BUILD_TESTS=ON -DFRIT_SANITIZE=ON \
	  -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS_RELEASE=-O1
	cmake --build $(SANITIZED)

sanitize: sanitized-build $(VENV)/group-dev
	PATH="$$PATH:$(WHEEL_TOOLS)" $(SANITIZER_OPTIONS) FRIT_TEST_COUNT=60 \
	  ctest --test-dir $(SANITIZED) --parallel $(JOBS) --output-on-failure

fuzz: sanitized-build $(VENV)/group-dev
	$(SANITIZER_OPTIONS) $(VENV)/bin/python tests/fuzz/run.py $(SANITIZED) $(FUZZ_ARGS)

CROSS := $(BUILD)/aarch64
CROSS_CONFIGURE := cmake -S . -G Ninja --log-level=WARNING --fresh \
                   --toolchain $(abspath cmake/Aarch64Toolchain.cmake) -DCMAKE_SYSROOT=$(abspath $(CROSS)/sysroot)
# The first build shows that frit::runtime also builds without the compiler.
aarch64: command test-packages
	@tools/install_packages.sh $(AARCH64_PACKAGES)
	@tools/unpack_sysroot.sh arm64 $(CROSS)/sysroot $(sort $(call needed_by,build) $(TEST_PACKAGES))
	$(CROSS_CONFIGURE) -B $(CROSS)/runtime -DFRIT_BUILD_COMPILER=OFF $(CMAKE_ARGS)
	cmake --build $(CROSS)/runtime
	$(CROSS_CONFIGURE) -B $(CROSS) -DFRIT_BUILD_TESTS=ON -DFRIT_NATIVE_COMMAND=$(abspath $(BUILD)/frit) $(CMAKE_ARGS)
	cmake --build $(CROSS)
	ctest --test-dir $(CROSS) --label-regex aarch64 --no-tests=error --parallel $(JOBS) --output-on-failure

# Each of these groups has a script of its own, which prints its own table.
PEER_GROUPS := published provider quantised wide llama
SCRIPT_GROUPS := $(PEER_GROUPS) first_result train
bench: python-package $(VENV)/group-bench $(VENV)/openvino-ready
	mkdir -p $(BUILD)/bench
	for group in $(filter-out $(SCRIPT_GROUPS),$(BENCH_GROUPS)); do \
	  $(VENV)/bin/python benchmarks/race.py $$group --json $(BUILD)/bench/$$group.json $(BENCH_ARGS) \
	    || exit; \
	done
	$(VENV)/bin/python benchmarks/report.py $(BUILD)/bench
	for group in $(filter $(PEER_GROUPS),$(BENCH_GROUPS)); do \
	  $(VENV)/bin/python benchmarks/$${group}_race.py --folder $(BUILD)/peers $(PEER_ARGS) || exit; \
	done
	$(if $(filter first_result,$(BENCH_GROUPS)),$(VENV)/bin/python benchmarks/first_result.py --folder $(BUILD)/peers)
	$(if $(filter train,$(BENCH_GROUPS)),$(VENV)/bin/python benchmarks/train_race.py)

# The corpus is kept, so that both sides of every comparison compile the same graphs.
CORPUS := $(BUILD)/replay/corpus
replay: command $(VENV)/pip-ready
	test -d $(CORPUS) || $(MAKE) $(CORPUS)
	$(VENV)/bin/python tools/replay/replay.py $(CORPUS) $(BASE) $(BUILD)/frit $(REPLAY_ARGS)

$(CORPUS): build python-package
	PYTHONPATH=benchmarks $(VENV)/bin/python tools/replay/corpus.py $@ \
	  --random-graphs $(BUILD)/tools/random_graphs

gpu-check: build-packages test-packages $(VENV)/group-dev
	@tools/install_packages.sh patchelf xz-utils
	$(VENV)/bin/python tools/gpu-check/pack.py $(BUILD)

lint: lint-packages python-package tidy
	@clang-format-22 --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	$(VENV)/bin/python tools/check_includes.py
	$(CLANG_TIDY) -p build/python 'python.native'

tidy: lint-packages build
	$(CLANG_TIDY) -p $(BUILD)

format: lint-packages $(VENV)/group-lint
	@clang-format-22 -i $(CXX_FILES)
	$(VENV)/bin/ruff check --select I --fix
	$(VENV)/bin/ruff format

deps: build-packages onnxruntime-headers test-packages lint-packages $(VENV)/group-dev

build: build-packages onnxruntime-headers test-packages
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DFRIT_BUILD_TESTS=ON $(CMAKE_ARGS)
	cmake --build $(BUILD)

python-package: build-packages onnxruntime-headers $(VENV)/group-dev
	$(PIP) install --no-build-isolation --editable .

# An empty file records that a dependency group of pyproject.toml is installed.
$(VENV)/group-%: pyproject.toml | $(VENV)/pip-ready
	$(PIP) install --no-compile --group $*
	touch $@

# Without these, GCC 12 drops the stores that set up llama.cpp's AMX registers, and it crashes.
$(VENV)/group-bench: export CXXFLAGS += -fno-tree-dse -fno-dse

# --no-deps leaves out OpenVINO's telemetry package, which reports each import.
$(VENV)/openvino-ready: | $(VENV)/pip-ready
	$(PIP) install --no-compile --no-deps openvino
	touch $@

# Older versions of pip do not know groups.
$(VENV)/pip-ready: | python-packages
	/usr/bin/python3 -m venv $(VENV)
	$(PIP) install 'pip>=25.1'
	touch $@

build-packages:
	@tools/install_packages.sh $(BUILD_PACKAGES)
onnxruntime-headers:
	@tools/install_onnxruntime_headers.sh build/onnxruntime
test-packages:
	@tools/install_packages.sh $(TEST_PACKAGES)
python-packages:
	@tools/install_packages.sh $(PYTHON_PACKAGES)
lint-packages:
	@tools/install_packages.sh $(LINT_PACKAGES)
