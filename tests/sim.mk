# The simulated GPUs: libraries that stand in for NVIDIA's, compiled against NVIDIA's headers.

.PHONY: sim

PARTS_8 := ops_infer ops_train cnn_infer cnn_train adv_infer adv_train
PARTS_9 := graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled
SIM_COMMON := tests/sim/common.c tests/sim/sim.h $(SIM)/.headers
SIM_LINK = mkdir -p $(@D) && $(CC) -std=c11 -D_GNU_SOURCE -O3 -Wall -Wextra $(WERROR) $(HEADERS) -shared -fPIC \
	-Wl,-soname,$(@F),-Bsymbolic,--enable-new-dtags,-rpath,'$$ORIGIN' -o $@ $(filter %.c,$^) -lm

$(SIM)/stack/libcudart.so.12: $(TOOLS)/.ready
	$(FETCH) cudart-12.4
	install -D $(PACKAGES)/cudart-12.4/nvidia/cuda_runtime/lib/libcudart.so.12 $@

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

sim: $(SIM_LIBRARIES) $(addprefix $(SIM)/,driver/libcuda.so.1 driver/libnvidia-ml.so.1 \
	stack/libcudart.so.12 stack/libcublas.so.12 stack/libnccl.so.2)
