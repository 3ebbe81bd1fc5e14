/* One small matrix product in FP32 and one in FP16, against a reference on the host. */
#include "blas.h"
#include "commands.h"

/* All different, and in eights for the tensor cores. */
enum { M = 32, N = 24, K = 40 };

static bool check_product(enum precision precision)
{
    static struct exact_array a;
    static struct exact_array b;
    if (!exact_create(&a, precision, (size_t)M * K, 1) || !exact_create(&b, precision, (size_t)K * N, 2))
        return false;

    static struct exact_array expected;
    expected = (struct exact_array){.precision = precision, .count = (size_t)M * N};
    for (int column = 0; column < N; column++)
        for (int row = 0; row < M; row++)
            for (int k = 0; k < K; k++)
                expected.values[column * M + row] += a.values[k * M + row] * b.values[column * K + k];

    struct product product = {.precision = precision, .m = M, .n = N, .k = K, .a = a.memory, .b = b.memory};
    return exact_allocate_result(&expected, &product.c) && blas_multiply(&product) &&
           exact_compare(PRODUCT_CALL, &expected, product.c);
}

void test_cublas(enum wire_extent extent)
{
    (void)extent;
    if (blas_start() && check_product(FP32))
        (void)check_product(FP16);
}
