/* One convolution, forward and both ways backward, in FP32 and FP16, against a reference on the host.
 * In cuDNN 8 only the backward-filter pass touches the training libraries. */
#include "commands.h"
#include "exact.h"
#include "nvidia/statuses.h"

CUDNN_TYPES(AS_TYPEDEF)
enum { CUDNN_CONSTANTS(AS_CONSTANT) };

#define ALL_CALLS(X) CUDNN_CALLS(X) CUDNN_8_CALLS(X) CUDNN_9_CALLS(X)
static struct api {
    ALL_CALLS(AS_FIELD)
} cudnn;
static const struct binding bindings[] = {ALL_CALLS(AS_BINDING)};

/* Channels come in eights for the tensor cores. No sum has more than K * R * S terms of at most 4. */
enum { N = 2, C = 8, H = 5, W = 7, K = 16, R = 3, S = 2, PAD_H = 1, PAD_W = 0 };
enum { P = H + 2 * PAD_H - R + 1, Q = W + 2 * PAD_W - S + 1 };
enum operand { INPUT, FILTER, OUTPUT, OPERANDS };
static const int shapes[OPERANDS][4] = {{N, C, H, W}, {K, C, R, S}, {N, K, P, Q}};

struct convolution {
    enum precision precision;
    void *descriptors[OPERANDS];
    cudnnConvolutionDescriptor_t settings;
    struct exact_array arrays[OPERANDS];
};

/* A pass computes one operand from the other two. No algorithm here is Winograd or FFT, which round. */
static const struct pass {
    const char *name;
    enum operand result;
    int algorithms[3], algorithm_count;
} passes[] = {
    {"cudnnConvolutionForward",
     OUTPUT,
     {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM},
     2},
    {"cudnnConvolutionBackwardData",
     INPUT,
     {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0},
     2},
    {"cudnnConvolutionBackwardFilter",
     FILTER,
     {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0,
      CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3},
     3},
};

static cudnnHandle_t handle;

static bool succeeded(cudnnStatus_t status)
{
    char reason[512] = "";
    if (status && cudnn.cudnnGetLastErrorString)
        cudnn.cudnnGetLastErrorString(reason, sizeof reason - 1);
    return !status || command_fails(WIRE_CALL_FAILED, status, "%s%s%s", cudnn.cudnnGetErrorString(status),
                                    *reason ? ": " : "", reason);
}

#define CUDNN(name, ...) succeeded(CALL(cudnn, name, __VA_ARGS__))

/* In cuDNN 9, 3005 to 3009 lie among the "not supported" codes but are faults of the installation. */
static bool means_try_another(cudnnStatus_t status)
{
    return status == CUDNN_8_NOT_SUPPORTED ||
           (status >= CUDNN_9_NOT_SUPPORTED && status < CUDNN_9_INCOMPATIBLE_DRIVER) ||
           (status > CUDNN_9_SUBLIBRARY_UNAVAILABLE && status < CUDNN_9_INTERNAL_ERROR);
}

/* FP16 runs as NHWC, which is what tensor cores and real jobs use. */
static size_t place(enum precision precision, enum operand operand, int outer, int channel, int row,
                    int column)
{
    const int *shape = shapes[operand];
    int index = precision == FP16 ? ((outer * shape[2] + row) * shape[3] + column) * shape[1] + channel
                                  : ((outer * shape[1] + channel) * shape[2] + row) * shape[3] + column;
    return (size_t)index;
}

static void compute_reference(const struct convolution *convolution, enum operand result,
                              struct exact_array *expected)
{
    enum precision precision = convolution->precision;
    *expected = (struct exact_array){.precision = precision, .count = convolution->arrays[result].count};
    for (int output = 0; output < N * K * P * Q; output++) {
        int n = output / (K * P * Q), k = output / (P * Q) % K, p = output / Q % P, q = output % Q;
        for (int tap = 0; tap < C * R * S; tap++) {
            int c = tap / (R * S), r = tap / S % R, s = tap % S, h = p + r - PAD_H, w = q + s - PAD_W;
            if (h < 0 || h >= H || w < 0 || w >= W)
                continue;
            size_t at[OPERANDS] = {place(precision, INPUT, n, c, h, w), place(precision, FILTER, k, c, r, s),
                                   place(precision, OUTPUT, n, k, p, q)};
            size_t a = (result + 1) % OPERANDS, b = (result + 2) % OPERANDS;
            expected->values[at[result]] +=
                convolution->arrays[a].values[at[a]] * convolution->arrays[b].values[at[b]];
        }
    }
}

static bool describe(struct convolution *convolution, enum precision precision)
{
    cudnnDataType_t type = precision == FP16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
    cudnnTensorFormat_t format = precision == FP16 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    void **descriptors = convolution->descriptors;
    convolution->precision = precision;
    return CUDNN(cudnnCreateTensorDescriptor, &descriptors[INPUT]) &&
           CUDNN(cudnnSetTensor4dDescriptor, descriptors[INPUT], format, type, N, C, H, W) &&
           CUDNN(cudnnCreateTensorDescriptor, &descriptors[OUTPUT]) &&
           CUDNN(cudnnSetTensor4dDescriptor, descriptors[OUTPUT], format, type, N, K, P, Q) &&
           CUDNN(cudnnCreateFilterDescriptor, &descriptors[FILTER]) &&
           CUDNN(cudnnSetFilter4dDescriptor, descriptors[FILTER], type, format, K, C, R, S) &&
           CUDNN(cudnnCreateConvolutionDescriptor, &convolution->settings) &&
           CUDNN(cudnnSetConvolution2dDescriptor, convolution->settings, PAD_H, PAD_W, 1, 1, 1, 1,
                 CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT) &&
           CUDNN(cudnnSetConvolutionMathType, convolution->settings,
                 precision == FP16 ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH);
}

static cudnnStatus_t workspace_size(const struct convolution *convolution, enum operand result, int algorithm,
                                    size_t *size)
{
    void *x = convolution->descriptors[INPUT], *w = convolution->descriptors[FILTER],
         *y = convolution->descriptors[OUTPUT];
    if (result == OUTPUT)
        return CALL(cudnn, cudnnGetConvolutionForwardWorkspaceSize, handle, x, w, convolution->settings, y,
                    algorithm, size);
    if (result == INPUT)
        return CALL(cudnn, cudnnGetConvolutionBackwardDataWorkspaceSize, handle, w, y, convolution->settings,
                    x, algorithm, size);
    return CALL(cudnn, cudnnGetConvolutionBackwardFilterWorkspaceSize, handle, x, y, convolution->settings, w,
                algorithm, size);
}

static cudnnStatus_t convolve(const struct convolution *convolution, enum operand result, int algorithm,
                              void *workspace, size_t size, void *out)
{
    static const float one = 1, zero = 0;
    void *x = convolution->descriptors[INPUT], *w = convolution->descriptors[FILTER],
         *y = convolution->descriptors[OUTPUT];
    const struct exact_array *arrays = convolution->arrays;
    if (result == OUTPUT)
        return CALL(cudnn, cudnnConvolutionForward, handle, &one, x, arrays[INPUT].memory, w,
                    arrays[FILTER].memory, convolution->settings, algorithm, workspace, size, &zero, y, out);
    if (result == INPUT)
        return CALL(cudnn, cudnnConvolutionBackwardData, handle, &one, w, arrays[FILTER].memory, y,
                    arrays[OUTPUT].memory, convolution->settings, algorithm, workspace, size, &zero, x, out);
    return CALL(cudnn, cudnnConvolutionBackwardFilter, handle, &one, x, arrays[INPUT].memory, y,
                arrays[OUTPUT].memory, convolution->settings, algorithm, workspace, size, &zero, w, out);
}

/* Returns whether to go on to the next pass. */
static bool run_pass(const struct convolution *convolution, const struct pass *pass)
{
    static struct exact_array expected;
    void *out;
    compute_reference(convolution, pass->result, &expected);
    if (!exact_allocate_result(&expected, &out))
        return false;
    cudnnStatus_t status = 0;
    for (int i = 0; i < pass->algorithm_count; i++) {
        size_t size = 0;
        void *workspace = NULL;
        status = workspace_size(convolution, pass->result, pass->algorithms[i], &size);
        if (!status && !device_allocate(size, &workspace))
            return false;
        if (!status)
            status = convolve(convolution, pass->result, pass->algorithms[i], workspace, size, out);
        if (!means_try_another(status))
            return succeeded(status) && exact_compare(pass->name, &expected, out) && device_free(workspace);
        if (!device_free(workspace))
            return false;
    }
    command_fails(WIRE_UNSUPPORTED, status, "%s supports none of the exact algorithms in %s", pass->name,
                  convolution->precision == FP16 ? "FP16" : "FP32");
    return true;
}

static bool run_passes(struct convolution *convolution)
{
    for (uint32_t operand = 0; operand < OPERANDS; operand++) {
        const int *shape = shapes[operand];
        int count = shape[0] * shape[1] * shape[2] * shape[3];
        if (!exact_create(&convolution->arrays[operand], convolution->precision, (size_t)count, operand + 1))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!run_pass(convolution, &passes[i]))
            return false;
    return true;
}

static bool parts_agree(void)
{
    call_begins("cudnnGetVersion");
    report_number("version", 0, (int64_t)cudnn.cudnnGetVersion());
    return (!cudnn.cudnnCnnInferVersionCheck || CUDNN(cudnnCnnInferVersionCheck, )) &&
           (!cudnn.cudnnCnnTrainVersionCheck || CUDNN(cudnnCnnTrainVersionCheck, )) &&
           (!cudnn.cudnnCnnVersionCheck || CUDNN(cudnnCnnVersionCheck, ));
}

void test_cudnn(void)
{
    static struct convolution single, half;
    if (files_open_and_bind(&cudnn, bindings, COUNT_OF(bindings)) && parts_agree() &&
        describe(&single, FP32) && describe(&half, FP16) && CUDNN(cudnnCreate, &handle) &&
        CUDNN(cudnnSetStream, handle, stream) && run_passes(&single))
        run_passes(&half);
}
