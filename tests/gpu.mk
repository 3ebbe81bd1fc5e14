# The check on real GPUs. A plain `make` builds all that it needs.

.PHONY: gpu-check

all: $(BUILD)/spoil.so

$(BUILD)/spoil.so: tests/gpu/spoil.c scripts/check-glibc
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $<
	READELF=$(READELF) scripts/check-glibc $@ 2.17

# It builds nothing and needs no network, so that it runs on a machine that has only a driver.
gpu-check:
	@tests/gpu/check $(BUILD)/cudagate $(JOB)
