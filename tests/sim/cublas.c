#include "sim.h"

#include <cublas_v2.h>
#include <stdlib.h>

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

static CUresult multiply(void *argument)
{
    const struct product *p = argument;
    size_t width = p->is_half ? 2 : 4;
    void *a = sim_driver()->resolve(p->a, p->a_step * p->k * width),
         *b = sim_driver()->resolve(p->b, p->b_step * p->n * width);
    void *c = sim_driver()->resolve(p->c, p->c_step * p->n * width);
    if (!a || !b || !c)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    for (size_t cell = 0; cell < p->m * p->n; cell++) {
        size_t row = cell / p->n, column = cell % p->n;
        float sum = (float)(p->goes_wrong && cell == 100);
        for (size_t i = 0; i < p->k; i++)
            sum += value_load(a, row + i * p->a_step, p->is_half) *
                   value_load(b, i + column * p->b_step, p->is_half);
        value_store(c, row + column * p->c_step, p->is_half, sum);
    }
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
    struct product product = {(size_t)m,
                              (size_t)n,
                              (size_t)k,
                              (size_t)a_step,
                              (size_t)b_step,
                              (size_t)c_step,
                              a,
                              b,
                              c,
                              is_half,
                              fault_is(__func__, sim_gpu(), is_half ? "wrong-fp16" : "wrong-fp32")};
    cublasStatus_t status = (cublasStatus_t)fault_status(__func__, sim_gpu());
    return status || !sim_driver()->enqueue(handle->stream, multiply, &product, sizeof product)
               ? status
               : CUBLAS_STATUS_EXECUTION_FAILED;
}
