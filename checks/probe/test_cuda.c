/* Compiles portable PTX through the driver, runs it, and compares every element on the host. */
#include "probe.h"

extern const char kernel_ptx[];
__asm__(".pushsection .rodata\nkernel_ptx:\n.incbin \"checks/probe/kernel.ptx\"\n.byte 0\n.popsection\n"
        ".hidden kernel_ptx");

/* Not a multiple of the block, so that the kernel's bounds test runs too. */
enum { ELEMENTS = 16381, BLOCK = 256, BLOCKS = (ELEMENTS + BLOCK - 1) / BLOCK };

static uint32_t input[ELEMENTS];
static uint32_t output[ELEMENTS];

static bool run_kernel(uint32_t factor)
{
    CUmodule module;
    CUfunction kernel;
    if (!CUDA(cuModuleLoadData, &module, kernel_ptx) ||
        !CUDA(cuModuleGetFunction, &kernel, module, "scale_and_add_index"))
        return false;

    void *in;
    void *out;
    if (!device_allocate(sizeof input, &in) || !device_upload(in, input, sizeof input) ||
        !device_allocate(sizeof output, &out) || !device_poison(out, sizeof output))
        return false;

    uint32_t count = ELEMENTS;
    void *arguments[] = {&in, &out, &factor, &count};
    return CUDA(cuLaunchKernel, kernel, BLOCKS, 1, 1, BLOCK, 1, 1, 0, stream, arguments, NULL) &&
           device_download("cuLaunchKernel", output, out, sizeof output) && device_free(in) &&
           device_free(out);
}

void test_cuda(enum wire_extent extent)
{
    (void)extent;
    const uint32_t factor = 0x9e3779b1; /* large and odd, so that every bit of the product matters */

    for (uint32_t i = 0; i < ELEMENTS; i++)
        input[i] = i * i + 7;
    if (!run_kernel(factor))
        return;

    struct mismatches mismatches = {0};
    for (uint32_t i = 0; i < ELEMENTS; i++)
        mismatches_check(&mismatches, i, output[i], input[i] * factor + i);

    set_current_call("cuLaunchKernel");
    (void)mismatches_are_none(&mismatches, "integers", ELEMENTS);
}
