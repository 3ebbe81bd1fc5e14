# Which branches the tests take. It needs clang and llvm. The probe is not measured.
#
# cudagate's processes end by _exit, by exec or by SIGKILL, so none could write its counts at the end. With
# %c in the profile's name the counts live in the mapped file itself, and with %m all processes share it.

.PHONY: coverage coverage-report

COVERAGE := $(abspath $(BUILD)/coverage)
COVERAGE_TESTS ?= tests/e2e tests/nvidia tests/slow
COVERAGE_FLAGS := -fprofile-instr-generate=$(COVERAGE)/counts/%c%m.profraw -fcoverage-mapping \
	-fprofile-update=atomic -mllvm -runtime-counter-relocation -Qunused-arguments
COVERAGE_INPUTS := -instr-profile=$(COVERAGE)/counts.profdata -ignore-filename-regex=tests/ \
	$(COVERAGE)/cudagate.debug -object $(COVERAGE)/unit-tests

# NDEBUG, since an assertion's other branch must never be taken. The report is made even if a test fails.
coverage: all sim
	rm -rf $(COVERAGE)/counts
	mkdir -p -m 777 $(COVERAGE)/counts
	$(MAKE) BUILD=$(COVERAGE) CC=clang CFLAGS='-O1 -DNDEBUG -w' SANITIZERS='$(COVERAGE_FLAGS)' \
		$(COVERAGE)/cudagate.debug test-unit
	COVERAGE_FOLDER=$(COVERAGE)/counts CUDAGATE_BINARY=$(COVERAGE)/cudagate.debug \
		$(PYTEST) $(IN_PARALLEL) -m 'not static' $(COVERAGE_TESTS); \
		status=$$?; $(MAKE) coverage-report && exit $$status

coverage-report:
	llvm-profdata merge -o $(COVERAGE)/counts.profdata $(COVERAGE)/counts/*.profraw
	llvm-cov export -format=lcov $(COVERAGE_INPUTS) >$(COVERAGE)/coverage.lcov
	$(PYTHON) tests/coverage/summary.py $(COVERAGE)/coverage.lcov $(COVERAGE)/missed.txt
