# The targets for tests, linters and benchmarks. scripts/test and .ci/run install what they need.

export CUDAGATE_CACHE ?= $(HOME)/.cache/cudagate
export BUILD
export PYTHONDONTWRITEBYTECODE := 1
PACKAGES := $(CUDAGATE_CACHE)/packages
TOOLS := $(CUDAGATE_CACHE)/tools
PYTHON := $(TOOLS)/bin/python
PYTEST := $(PYTHON) -m pytest
INSTRUMENT := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: test test-unit test-sanitized test-pytorch test-frameworks test-containers sim fuzz lint bench gpu-check

$(TOOLS)/.ready: tests/requirements.txt
	/usr/bin/python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install -q -r $<
	touch $@

# The simulated GPUs.
HEADER_PACKAGES := toolkit-13.0 cudart-12.4 cudnn-7.6.5 cudnn-8.9.2 cudnn-9.1.0 nccl-2.21.5 cublas-12.4.5
HEADERS := $(addprefix -isystem $(PACKAGES)/,toolkit-13.0/nvidia/cu13/include toolkit-13.0/nvidia/cu13/include/cccl \
	nccl-2.21.5/nvidia/nccl/include cublas-12.4.5/nvidia/cublas/include)
CUDNN_HEADERS_7 := -isystem $(PACKAGES)/cudnn-7.6.5/include
CUDNN_HEADERS_8 := -isystem $(PACKAGES)/cudnn-8.9.2/nvidia/cudnn/include
CUDNN_HEADERS_9 := -isystem $(PACKAGES)/cudnn-9.1.0/nvidia/cudnn/include
PARTS_8 := ops_infer ops_train cnn_infer cnn_train adv_infer adv_train
PARTS_9 := graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled
SIM := $(BUILD)/sim
SIM_COMMON := tests/sim/common.c tests/sim/sim.h $(SIM)/.headers
SIM_LINK = mkdir -p $(@D) && $(CC) -std=c11 -D_GNU_SOURCE -O3 -Wall -Wextra $(WERROR) $(HEADERS) -shared -fPIC \
	-Wl,-soname,$(@F),-Bsymbolic,--enable-new-dtags,-rpath,'$$ORIGIN' -o $@ $(filter %.c,$^) -lm

$(SIM)/.headers: $(TOOLS)/.ready
	$(PYTHON) tests/support/packages.py $(HEADER_PACKAGES)
	mkdir -p $(SIM)/stack
	cp $(PACKAGES)/cudart-12.4/nvidia/cuda_runtime/lib/libcudart.so.12 $(SIM)/stack/
	touch $@

$(SIM)/driver/libcuda.so.1: tests/sim/driver.c tests/sim/ptx.c tests/sim/ptx.h $(SIM_COMMON)
	$(SIM_LINK)
$(SIM)/driver/libnvidia-ml.so.1: tests/sim/nvml.c $(SIM_COMMON)
	$(SIM_LINK)
$(SIM)/stack/libcublas.so.12: tests/sim/cublas.c $(SIM_COMMON)
	$(SIM_LINK)
$(SIM)/stack/libnccl.so.2: tests/sim/nccl.c $(SIM_COMMON)
	$(SIM_LINK)

define CUDNN_RULES
SIM_LIBRARIES += $(SIM)/cudnn-$1/libcudnn.so.$1 $(PARTS_$1:%=$(SIM)/cudnn-$1/libcudnn_%.so.$1)
$(SIM)/cudnn-$1/libcudnn.so.$1: tests/sim/cudnn.c $(SIM_COMMON)
	$$(SIM_LINK) $(CUDNN_HEADERS_$1)
$(SIM)/cudnn-$1/libcudnn_%.so.$1: tests/sim/cudnn_part.c $(SIM)/.headers
	$$(SIM_LINK) $(CUDNN_HEADERS_$1)
endef
$(foreach major,7 8 9,$(eval $(call CUDNN_RULES,$(major))))

sim: $(SIM_LIBRARIES) $(addprefix $(SIM)/,driver/libcuda.so.1 driver/libnvidia-ml.so.1 stack/libcublas.so.12 stack/libnccl.so.2)

# Unit tests and fuzzers link the product's own objects.
LIBRARY_OBJECTS := $(filter-out %/main.o,$(OBJECTS))
UNIT_SOURCES := $(wildcard tests/unit/*.c)
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 10

$(BUILD)/unit-tests: $(UNIT_SOURCES) tests/unit/unit.h $(LIBRARY_OBJECTS)
	$(CC) $(LANGUAGE) -I. -g -Wall -Wextra $(WERROR) $(SANITIZERS) -o $@ $(filter-out %.h,$^) $(LIBRARIES) -lcmocka

$(BUILD)/fuzz-%: tests/fuzz/%.c tests/fuzz/fuzz.h $(LIBRARY_OBJECTS)
	$(CC) $(LANGUAGE) -I. -g -O1 $(INSTRUMENT) -fsanitize=fuzzer -o $@ $(filter-out %.h,$^) $(LIBRARIES)

run-fuzz-%: $(BUILD)/fuzz-%
	mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$* tests/fuzz/seeds/$* \
		2>$(BUILD)/fuzz-$*.log || { tail -n 40 $(BUILD)/fuzz-$*.log; false; }
	echo "fuzz $*: $$(tail -n 1 $(BUILD)/fuzz-$*.log)"

fuzz:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZERS='$(INSTRUMENT) -fsanitize=fuzzer-no-link' \
		$(FUZZERS:%=$(BUILD)/fuzz/fuzz-%) $(FUZZERS:%=run-fuzz-%)

test-unit: $(BUILD)/unit-tests
	$<

test: $(BUILD)/cudagate sim test-unit
	WHOLE_SUITE=1 $(PYTEST) tests/e2e tests/nvidia tests/docs

# The same tests on a build with AddressSanitizer and UBSan, less those of the static binary as such.
test-sanitized: sim
	$(MAKE) BUILD=$(BUILD)/sanitized SANITIZERS='$(INSTRUMENT)' LINKAGE='-pie -static-libasan -static-libubsan' \
		$(BUILD)/sanitized/cudagate test-unit
	CUDAGATE_BINARY=$(BUILD)/sanitized/cudagate.debug $(PYTEST) -m 'not static' tests/e2e tests/nvidia

test-pytorch: $(BUILD)/cudagate sim
	$(PYTEST) tests/frameworks/test_pytorch.py

test-frameworks: $(BUILD)/cudagate sim
	$(PYTEST) tests/frameworks

test-containers: all aarch64 sim
	$(PYTEST) tests/containers

bench: $(BUILD)/cudagate sim
	PYTHONPATH=tests $(PYTHON) tests/bench/bench.py

# It builds nothing and needs no network, so that it runs on a machine that has only a driver.
gpu-check:
	tests/gpu/check $(BUILD)/cudagate

C_FILES = $(shell find checks entrypoint tests -name '*.[ch]')
TIDY := clang-tidy --quiet --extra-arg=-fno-caret-diagnostics

lint: $(SIM)/.headers
	clang-format --dry-run --Werror $(C_FILES)
	echo $(SOURCES) $(PROBE_SOURCES) $(UNIT_SOURCES) tests/fuzz/*.c tests/sim/*.c tests/nvidia/*.c | xargs -n 8 -P "$$(nproc)" \
		sh -c '$(TIDY) "$$@" -- $(LANGUAGE) -I. $(HEADERS) $(CUDNN_HEADERS_9)' sh
	shellcheck .ci/run scripts/* tests/gpu/check images/slurm/*
	$(TOOLS)/bin/ruff check --no-cache -q .
	$(TOOLS)/bin/ruff format --no-cache -q --check .
