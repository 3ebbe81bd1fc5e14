# The readers of Python against Python's own, and the sweep of a whole vLLM environment.

.PHONY: sweep-vllm

$(BUILD)/python-reader: tests/python/reader.c $(LIBRARY_OBJECTS)
	$(CC) $(LANGUAGE) -g -O1 $(SANITIZERS) -o $@ $^ $(LIBRARIES)

test-slow coverage: $(BUILD)/python-reader

# It fetches several gigabytes and imports every package twice, so CI does not run it.
sweep-vllm: $(BUILD)/cudagate $(BUILD)/python-reader $(TOOLS)/.ready
	PYTHONPATH=tests $(PYTHON) tests/python/sweep.py
