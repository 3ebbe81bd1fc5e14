#include "sim.h"

#include <cublas_v2.h>
#include <stdlib.h>
#include <string.h>

struct cublasContext {
    CUstream stream;
};

struct product {
    size_t m, n, k, a_step, b_step, c_step;
    const void *a, *b, *c;
    bool is_half, goes_wrong;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle)
{
    *handle = calloc(1, sizeof **handle);
    return sim_driver() ? (cublasStatus_t)fault_status(__func__, sim_gpu()) : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

/* The matrices are stored by columns. Where the rows of A or the columns of B repeat, so does the product,
 * which lets the CPU keep up with a large one. */
struct operands {
    const char *a;
    const char *b;
    char *c;
    size_t width; /* of an element */
};

static bool rows_repeat(const struct product *p, struct operands in, size_t period)
{
    for (size_t i = 0; i < p->k; i++) {
        const char *column = in.a + i * p->a_step * in.width;
        if (memcmp(column, column + period * in.width, (p->m - period) * in.width) != 0)
            return false;
    }
    return true;
}

static bool columns_repeat(const struct product *p, struct operands in, size_t period)
{
    size_t step = p->b_step * in.width;
    return memcmp(in.b, in.b + period * step, (p->n - period) * step) == 0;
}

static void compute_column(const struct product *p, struct operands in, size_t column, size_t row_period)
{
    char *out = in.c + column * p->c_step * in.width;

    for (size_t row = 0; row < row_period; row++) {
        float sum = 0;
        for (size_t i = 0; i < p->k; i++)
            sum += value_load(in.a, row + i * p->a_step, p->is_half) *
                   value_load(in.b, i + column * p->b_step, p->is_half);
        value_store(out, row, p->is_half, sum);
    }
    for (size_t row = row_period; row < p->m; row++)
        memcpy(out + row * in.width, out + (row - row_period) * in.width, in.width);
}

static void compute(const struct product *p, struct operands in)
{
    enum { SPOILT_CELL = 100 };
    size_t row_period = 1;
    size_t column_period = 1;
    while (!rows_repeat(p, in, row_period))
        row_period++;
    while (!columns_repeat(p, in, column_period))
        column_period++;

    size_t step = p->c_step * in.width;
    for (size_t column = 0; column < p->n; column++) {
        if (column < column_period)
            compute_column(p, in, column, row_period);
        else
            memcpy(in.c + column * step, in.c + (column - column_period) * step, p->m * in.width);
    }

    if (p->goes_wrong)
        value_store(in.c, SPOILT_CELL, p->is_half, value_load(in.c, SPOILT_CELL, p->is_half) + 1);
}

static bool is_large(size_t rows)
{
    return rows >= 1024;
}

/* "first_run_tflops" holds until a large product is computed for the second time. */
static unsigned teraflops(int large_products)
{
    unsigned usual = fault_number("tflops", sim_gpu(), 280);
    return large_products <= 1 ? fault_number("first_run_tflops", sim_gpu(), usual) : usual;
}

static CUresult multiply(void *argument)
{
    static const void *last_result;
    static unsigned writes_then;
    static int large_products;

    const struct product *p = argument;
    const struct sim_driver *driver = sim_driver();
    size_t width = p->is_half ? 2 : 4;
    struct operands in = {
        .a = driver->resolve(p->a, p->a_step * p->k * width),
        .b = driver->resolve(p->b, p->b_step * p->n * width),
        .c = driver->resolve(p->c, p->c_step * p->n * width),
        .width = width,
    };
    if (!in.a || !in.b || !in.c)
        return CUDA_ERROR_ILLEGAL_ADDRESS;

    bool is_repetition = p->c == last_result && driver->writes() == writes_then;
    if (!is_repetition) {
        compute(p, in);
        large_products += is_large(p->m);
    }
    last_result = p->c;
    writes_then = driver->writes();

    driver->spend(2.0 * (double)(p->m * p->n * p->k) / 1e12 / teraflops(large_products));
    return CUDA_SUCCESS;
}

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                             cublasOperation_t b_operation, int m, int n, int k, const float *alpha,
                             const void *a, cudaDataType a_type, int a_step, const void *b,
                             cudaDataType b_type, int b_step, const float *beta, void *c, cudaDataType c_type,
                             int c_step)
{
    bool is_half = a_type == CUDA_R_16F;
    if (a_operation != CUBLAS_OP_N || b_operation != CUBLAS_OP_N || *alpha != 1 || *beta != 0 ||
        a_type != b_type || a_type != c_type || (!is_half && a_type != CUDA_R_32F) || a_step < m ||
        b_step < k || c_step < m)
        return CUBLAS_STATUS_INVALID_VALUE;

    struct product product = {
        .m = (size_t)m,
        .n = (size_t)n,
        .k = (size_t)k,
        .a_step = (size_t)a_step,
        .b_step = (size_t)b_step,
        .c_step = (size_t)c_step,
        .a = a,
        .b = b,
        .c = c,
        .is_half = is_half,
        .goes_wrong = fault_is(__func__, sim_gpu(), is_half ? "wrong-fp16" : "wrong-fp32"),
    };
    if (fault_is(__func__, sim_gpu(), "wrong"))
        product.goes_wrong = true;
    if (is_large(product.m) && fault_is(__func__, sim_gpu(), "wrong-large"))
        product.goes_wrong = true;

    cublasStatus_t status = (cublasStatus_t)fault_status(__func__, sim_gpu());
    if (!status && sim_driver()->enqueue(handle->stream, multiply, &product, sizeof product))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    return status;
}
