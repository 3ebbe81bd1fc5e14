# The reader of start commands, against the real shells.

.PHONY: sweep-scripts

SCRIPTS ?= 10000
FIRST_SCRIPT ?= 0

$(BUILD)/read-command: $(BUILD)/objects/tests/commands/read_command.o $(LIBRARY_OBJECTS)
	$(LINK) $(LINKAGE) $(SANITIZERS) -o $@ $^ $(LIBRARIES)

# The tests of start commands run it in the same images as the simulated GPUs.
sim: $(BUILD)/read-command

sweep-scripts: $(BUILD)/read-command $(TOOLS)/.ready
	PYTHONPATH=tests $(PYTHON) -m support.scripts $(FIRST_SCRIPT) $(SCRIPTS)

-include $(BUILD)/objects/tests/commands/read_command.d
