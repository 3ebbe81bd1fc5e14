/* One small matrix product in FP32 and one in FP16, against a reference on the host. */
#include "commands.h"
#include "exact.h"

CUBLAS_TYPES(AS_TYPEDEF)
enum { CUBLAS_CONSTANTS(AS_CONSTANT) };

static struct api {
    CUBLAS_CALLS(AS_FIELD)
} cublas;
static const struct binding bindings[] = {CUBLAS_CALLS(AS_BINDING)};

/* All different, and in eights for the tensor cores. Matrices are column-major. */
enum { M = 32, N = 24, K = 40 };

static bool succeeded(cublasStatus_t status)
{
    return !status ||
           command_fails(status == CUBLAS_STATUS_NOT_SUPPORTED ? WIRE_UNSUPPORTED : WIRE_CALL_FAILED, status,
                         "%s", cublas.cublasGetStatusName ? cublas.cublasGetStatusName(status) : "");
}

#define CUBLAS(name, ...) succeeded(CALL(cublas, name, __VA_ARGS__))

static bool multiply(cublasHandle_t handle, enum precision precision)
{
    static const float one = 1, zero = 0;
    static struct exact_array a, b, expected;
    if (!exact_create(&a, precision, (size_t)M * K, 1) || !exact_create(&b, precision, (size_t)K * N, 2))
        return false;
    expected = (struct exact_array){.precision = precision, .count = (size_t)M * N};
    for (int column = 0; column < N; column++)
        for (int row = 0; row < M; row++)
            for (int k = 0; k < K; k++)
                expected.values[column * M + row] += a.values[k * M + row] * b.values[column * K + k];

    cudaDataType type = precision == FP16 ? CUDA_R_16F : CUDA_R_32F;
    void *product;
    return exact_allocate_result(&expected, &product) &&
           CUBLAS(cublasSgemmEx, handle, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, &one, a.memory, type, M, b.memory,
                  type, K, &zero, product, type, M) &&
           exact_compare("cublasSgemmEx", &expected, product);
}

void test_cublas(void)
{
    cublasHandle_t handle;
    if (files_open_and_bind(&cublas, bindings, COUNT_OF(bindings)) && CUBLAS(cublasCreate_v2, &handle) &&
        CUBLAS(cublasSetStream_v2, handle, stream) && multiply(handle, FP32))
        multiply(handle, FP16);
}
