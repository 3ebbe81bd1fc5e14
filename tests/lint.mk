# Formatters and linters, on all of the project's code.

.PHONY: lint lint-format lint-c lint-shell lint-python

C_FILES = $(shell find checks entrypoint tests -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^.!.*(/| )(ba)?sh$$' .ci images scripts tests --exclude='*.py' --exclude-dir=seeds)
TIDY := clang-tidy --quiet --extra-arg=-fno-caret-diagnostics

lint: lint-format lint-c lint-shell lint-python

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-c: $(BUILD)/.headers
	echo $(filter %.c,$(C_FILES)) | xargs -n 8 -P "$$(nproc)" \
		sh -c '$(TIDY) "$$@" -- $(LANGUAGE) -I. $(HEADERS) $(CUDNN_HEADERS_9)' sh

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python: $(TOOLS)/.ready
	$(TOOLS)/bin/ruff check --no-cache -q .
	$(TOOLS)/bin/ruff format --no-cache -q --check .
