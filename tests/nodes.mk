# Jobs of many nodes, at a size that CI has no time for. `make test-slow` runs the same tests small.

.PHONY: test-nodes

AT_SCALE := $(PYTEST) tests/slow/test_job_at_scale.py

test-nodes: all sim
	JOB_NODES=16 JOB_STALL=15s $(AT_SCALE) -k pinned
	ulimit -n 4096 && JOB_COPIES=512 $(AT_SCALE) -k copies
	JOB_SEEDS=300 $(AT_SCALE) $(IN_PARALLEL) -k random
