/* The simulated cuDNN, built once against each of the headers of 7, 8 and 9. */
#include "sim.h"

#include <cudnn.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define TEXT(x) #x
#define MARK(major, minor, patch) "cudnn_version_" TEXT(major) "_" TEXT(minor) "_" TEXT(patch) "_0_"
#if CUDNN_MAJOR == 7
const char mark[] = MARK(CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL);
#endif

enum pass { FORWARD, BACKWARD_DATA, BACKWARD_FILTER };
enum operand { INPUT, FILTER, OUTPUT, OPERANDS };
enum { WORKSPACE = 256 };

struct shape {
    int size[4], stride[4];
    bool is_half;
};

struct cudnnContext {
    CUstream stream;
};

struct cudnnTensorStruct {
    struct shape shape;
};

struct cudnnFilterStruct {
    struct shape shape;
};

struct cudnnConvolutionStruct {
    int pad[2];
    bool flips, uses_tensor_cores;
};

static cudnnStatus_t enter(const char *call)
{
    return (cudnnStatus_t)fault_status(call, sim_gpu());
}

/* Like the real dispatcher, it opens a part by name and aborts without it. */
size_t cudnnGetVersion(void)
{
    const char *part = CUDNN_MAJOR == 8 ? "libcudnn_ops_infer.so.8" : "libcudnn_graph.so.9";
    if (fault_action("open", sim_gpu()))
        part = fault_action("open", sim_gpu());
    if (CUDNN_MAJOR > 7 && !dlopen(part, RTLD_NOW) && fprintf(stderr, "Could not load library %s\n", part))
        abort();
    return CUDNN_VERSION;
}

size_t cudnnGetCudartVersion(void)
{
    return fault_number("cudnn_runtime", sim_gpu(), CUDNN_MAJOR == 7 ? 10020 : 11080);
}

const char *cudnnGetErrorString(cudnnStatus_t status)
{
    return status ? "CUDNN_STATUS_SIMULATED" : "CUDNN_STATUS_SUCCESS";
}

#if CUDNN_MAJOR == 8
cudnnStatus_t cudnnCnnTrainVersionCheck(void)
{
    return enter(__func__);
}
#elif CUDNN_MAJOR == 9
cudnnStatus_t cudnnCnnVersionCheck(void)
{
    if (!dlopen("libcudnn_cnn.so.9", RTLD_LAZY))
        return CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
    return enter(__func__);
}
#endif

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    *handle = calloc(1, sizeof **handle);
    return sim_driver() ? enter(__func__) : CUDNN_STATUS_NOT_INITIALIZED;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return enter(__func__);
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *tensor)
{
    *tensor = calloc(1, sizeof **tensor);
    return enter(__func__);
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *filter)
{
    *filter = calloc(1, sizeof **filter);
    return enter(__func__);
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *convolution)
{
    *convolution = calloc(1, sizeof **convolution);
    return enter(__func__);
}

static cudnnStatus_t set_shape(struct shape *shape, cudnnTensorFormat_t format, cudnnDataType_t type, int n,
                               int c, int h, int w)
{
    bool is_nhwc = format == CUDNN_TENSOR_NHWC;
    *shape = (struct shape){{n, c, h, w},
                            {c * h * w, is_nhwc ? 1 : h * w, is_nhwc ? w * c : w, is_nhwc ? c : 1},
                            type == CUDNN_DATA_HALF};
    return (is_nhwc || format == CUDNN_TENSOR_NCHW) && (shape->is_half || type == CUDNN_DATA_FLOAT)
               ? CUDNN_STATUS_SUCCESS
               : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w)
{
    return set_shape(&tensor->shape, format, type, n, c, h, w);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w)
{
    return set_shape(&filter->shape, format, type, k, c, h, w);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convolution, int pad_h, int pad_w,
                                              int u, int v, int dilation_h, int dilation_w,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t type)
{
    *convolution = (struct cudnnConvolutionStruct){{pad_h, pad_w}, mode == CUDNN_CONVOLUTION, false};
    return u * v * dilation_h * dilation_w == 1 && type == CUDNN_DATA_FLOAT ? CUDNN_STATUS_SUCCESS
                                                                            : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution, cudnnMathType_t type)
{
    convolution->uses_tensor_cores = type == CUDNN_TENSOR_OP_MATH;
    return enter(__func__);
}

struct job {
    enum pass pass;
    struct shape x, w, y;
    struct cudnnConvolutionStruct convolution;
    const void *data[OPERANDS];
    bool goes_wrong;
};

static size_t element_count(const struct shape *shape)
{
    return (size_t)shape->size[0] * (size_t)shape->stride[0];
}

static size_t offset_of(const struct shape *shape, int a, int b, int c, int d)
{
    int offset = a * shape->stride[0] + b * shape->stride[1] + c * shape->stride[2] + d * shape->stride[3];
    return (size_t)offset;
}

/* Adds what one element of y has to do with the result. */
static void accumulate(const struct job *job, void *const *data, float *sums, int n, int k, int p, int q)
{
    const int *taps = job->w.size;
    bool half = job->x.is_half;
    size_t out = offset_of(&job->y, n, k, p, q);

    for (int tap = 0; tap < taps[1] * taps[2] * taps[3]; tap++) {
        int c = tap % taps[1];
        int r = tap / taps[1] % taps[2];
        int s = tap / taps[1] / taps[2];
        int h = p - job->convolution.pad[0] + (job->convolution.flips ? taps[2] - 1 - r : r);
        int w = q - job->convolution.pad[1] + (job->convolution.flips ? taps[3] - 1 - s : s);
        if (h < 0 || w < 0 || h >= job->x.size[2] || w >= job->x.size[3])
            continue;

        size_t in = offset_of(&job->x, n, c, h, w);
        size_t weight = offset_of(&job->w, k, c, r, s);
        if (job->pass == FORWARD)
            sums[out] += value_load(data[INPUT], in, half) * value_load(data[FILTER], weight, half);
        else if (job->pass == BACKWARD_DATA)
            sums[in] += value_load(data[OUTPUT], out, half) * value_load(data[FILTER], weight, half);
        else
            sums[weight] += value_load(data[OUTPUT], out, half) * value_load(data[INPUT], in, half);
    }
}

static CUresult convolve(void *argument)
{
    static const enum operand results[] = {
        [FORWARD] = OUTPUT, [BACKWARD_DATA] = INPUT, [BACKWARD_FILTER] = FILTER};
    const struct job *job = argument;
    const struct shape *shapes[OPERANDS] = {&job->x, &job->w, &job->y};
    size_t width = job->x.is_half ? 2 : 4;

    void *data[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        data[i] = sim_driver()->resolve(job->data[i], element_count(shapes[i]) * width);
        if (!data[i])
            return CUDA_ERROR_ILLEGAL_ADDRESS;
    }

    enum operand result = results[job->pass];
    size_t count = element_count(shapes[result]);
    float *sums = calloc(count, sizeof *sums);
    for (int n = 0; n < job->y.size[0]; n++)
        for (int k = 0; k < job->y.size[1]; k++)
            for (int p = 0; p < job->y.size[2]; p++)
                for (int q = 0; q < job->y.size[3]; q++)
                    accumulate(job, data, sums, n, k, p, q);
    if (job->goes_wrong)
        sums[count - 1]++;

    for (size_t i = 0; i < count; i++)
        value_store(data[result], i, job->x.is_half, sums[i]);
    free(sums);
    return (CUresult)fault_status("convolution", sim_gpu());
}

/* Algorithms 0, 1 and, for the filter, 3 are the exact ones. Only 1 needs a workspace. */
static cudnnStatus_t plan(const char *call, const struct job *job, int algorithm, size_t *workspace)
{
    const int *x = job->x.size, *w = job->w.size, *y = job->y.size, *pad = job->convolution.pad;
    if (x[0] != y[0] || x[1] != w[1] || y[1] != w[0] || y[2] != x[2] + 2 * pad[0] - w[2] + 1 ||
        y[3] != x[3] + 2 * pad[1] - w[3] + 1 || job->x.is_half != job->w.is_half ||
        job->x.is_half != job->y.is_half || job->x.is_half != job->convolution.uses_tensor_cores)
        return CUDNN_STATUS_BAD_PARAM;
    if ((algorithm > 1 && (algorithm != 3 || job->pass != BACKWARD_FILTER)) ||
        (algorithm == 1 && fault_is("algorithm_1", sim_gpu(), "unsupported")))
        return CUDNN_STATUS_NOT_SUPPORTED;
    *workspace = algorithm == 1 ? WORKSPACE : 0;
    return enter(call);
}

static cudnnStatus_t start(const char *call, cudnnHandle_t handle, struct job job, int algorithm,
                           const float *alpha, const float *beta, const void *workspace, size_t size)
{
    size_t needed;
    cudnnStatus_t status = plan(call, &job, algorithm, &needed);
    if (status)
        return status;
    if (*alpha != 1 || *beta != 0 || size < needed || (needed && !sim_driver()->resolve(workspace, needed)))
        return CUDNN_STATUS_BAD_PARAM;
    job.goes_wrong = fault_is(call, sim_gpu(), "wrong") ||
                     fault_is(call, sim_gpu(), job.x.is_half ? "wrong-fp16" : "wrong-fp32");
    return sim_driver()->enqueue(handle->stream, convolve, &job, sizeof job) ? CUDNN_STATUS_EXECUTION_FAILED
                                                                             : CUDNN_STATUS_SUCCESS;
}

#define JOB(pass, x_data, w_data, y_data) \
    ((struct job){pass, x->shape, w->shape, y->shape, *convolution, {x_data, w_data, y_data}, false})

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                      cudnnFilterDescriptor_t w,
                                                      cudnnConvolutionDescriptor_t convolution,
                                                      cudnnTensorDescriptor_t y,
                                                      cudnnConvolutionFwdAlgo_t algorithm, size_t *size)
{
    return handle ? plan(__func__, &JOB(FORWARD, NULL, NULL, NULL), (int)algorithm, size)
                  : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, cudnnFilterDescriptor_t w,
                                                           cudnnTensorDescriptor_t y,
                                                           cudnnConvolutionDescriptor_t convolution,
                                                           cudnnTensorDescriptor_t x,
                                                           cudnnConvolutionBwdDataAlgo_t algorithm,
                                                           size_t *size)
{
    return handle ? plan(__func__, &JOB(BACKWARD_DATA, NULL, NULL, NULL), (int)algorithm, size)
                  : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                             cudnnTensorDescriptor_t y,
                                                             cudnnConvolutionDescriptor_t convolution,
                                                             cudnnFilterDescriptor_t w,
                                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                                             size_t *size)
{
    return handle ? plan(__func__, &JOB(BACKWARD_FILTER, NULL, NULL, NULL), (int)algorithm, size)
                  : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x,
                                      const void *x_data, cudnnFilterDescriptor_t w, const void *w_data,
                                      cudnnConvolutionDescriptor_t convolution,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t size,
                                      const void *beta, cudnnTensorDescriptor_t y, void *y_data)
{
    return start(__func__, handle, JOB(FORWARD, x_data, w_data, y_data), (int)algorithm, alpha, beta,
                 workspace, size);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha, cudnnFilterDescriptor_t w,
                                           const void *w_data, cudnnTensorDescriptor_t y, const void *y_data,
                                           cudnnConvolutionDescriptor_t convolution,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t size, const void *beta, cudnnTensorDescriptor_t x,
                                           void *x_data)
{
    return start(__func__, handle, JOB(BACKWARD_DATA, x_data, w_data, y_data), (int)algorithm, alpha, beta,
                 workspace, size);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t x, const void *x_data,
                                             cudnnTensorDescriptor_t y, const void *y_data,
                                             cudnnConvolutionDescriptor_t convolution,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void *workspace,
                                             size_t size, const void *beta, cudnnFilterDescriptor_t w,
                                             void *w_data)
{
    return start(__func__, handle, JOB(BACKWARD_FILTER, x_data, w_data, y_data), (int)algorithm, alpha, beta,
                 workspace, size);
}
