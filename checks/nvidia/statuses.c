#include "nvidia/statuses.h"

#include <stddef.h>

const char *cuda_status_meaning(int64_t status)
{
    enum { FIRST_MPS_ERROR = 805, LAST_MPS_ERROR = 810 };
    if (status >= FIRST_MPS_ERROR && status <= LAST_MPS_ERROR)
        return "the MPS daemon is down, or has reached its limit of clients";
    switch (status) {
    case CUDA_OUT_OF_MEMORY:
        return "the address space is limited (ulimit -v), or the GPU's memory is full";
    case 3:
        return "the kernel's HMM support is faulty; load nvidia_uvm with uvm_disable_hmm=1";
    case 102:
        return "the vGPU has no licence";
    case 304:
        return "a sandbox has blocked one of the driver's system calls";
    case 999:
        return "nvidia_uvm is not loaded, or a GPU is wedged";
    default:
        return NULL;
    }
}
