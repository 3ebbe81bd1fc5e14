/* Compiles portable PTX through the driver, runs it, and compares every element on the host. */
#include "commands.h"
#include "driver.h"

extern const char kernel_ptx[];
__asm__(".pushsection .rodata\nkernel_ptx:\n.incbin \"checks/probe/kernel.ptx\"\n.byte 0\n.popsection\n"
        ".hidden kernel_ptx");

/* Not a multiple of the block, so that the kernel's bounds test runs too. */
enum { ELEMENTS = 16381, BLOCK = 256, BLOCKS = (ELEMENTS + BLOCK - 1) / BLOCK };

void test_cuda(void)
{
    static uint32_t input[ELEMENTS], output[ELEMENTS];
    uint32_t factor = 0x9e3779b1, count = ELEMENTS;
    for (uint32_t i = 0; i < count; i++)
        input[i] = i * i + 7;

    CUmodule module;
    CUfunction kernel;
    void *in, *out, *arguments[] = {&in, &out, &factor, &count};
    if (!CUDA(cuModuleLoadData, &module, kernel_ptx) ||
        !CUDA(cuModuleGetFunction, &kernel, module, "scale_and_add_index") ||
        !device_allocate(sizeof input, &in) || !device_allocate(sizeof output, &out) ||
        !device_upload(in, input, sizeof input) || !device_spoil(out, sizeof output) ||
        !CUDA(cuLaunchKernel, kernel, BLOCKS, 1, 1, BLOCK, 1, 1, 0, stream, arguments, NULL) ||
        !device_download("cuLaunchKernel", output, out, sizeof output))
        return;

    uint32_t wrong = 0, first = 0;
    for (uint32_t i = 0; i < count; i++)
        if (output[i] != input[i] * factor + i && !wrong++)
            first = i;
    if (wrong)
        command_fails(WIRE_WRONG_RESULT, 0, "%u of %u values are wrong; value %u is %u, not %u", wrong, count,
                      first, output[first], input[first] * factor + first);
    else if (device_free(in))
        device_free(out);
}
