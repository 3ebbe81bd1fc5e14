/* Times a large FP16 matrix product, and copies between pinned host memory and the GPU, by the GPU's own
 * clock. Each is timed in two runs and the better counts, so a GPU is slow only if it was slow in both. */
#include "base/clock.h"
#include "probe.h"

#include <sys/param.h>

/* The rows of A and the columns of B repeat, so that the host can compute the whole product from one small
 * tile. The periods are odd and differ, so that a misplaced block of the result is wrong. */
enum { SIDE = 4096, ROW_PERIOD = 13, COLUMN_PERIOD = 11 };
enum { ELEMENTS = SIDE * SIDE, MATRIX_BYTES = ELEMENTS * sizeof(uint16_t) };

/* A run lasts long enough for the clocks to rise, and its fastest batch counts. */
enum { RUNS = 2, MAX_BATCHES = 40, PRODUCTS_IN_A_BATCH = 8, COPY_BATCHES = 3 };
static const double max_run_seconds = 0.2;

static uint16_t *pinned;
static struct product product = {.precision = FP16, .m = SIDE, .n = SIDE, .k = SIDE};
static CUevent batch_began;
static CUevent batch_ended;

static int a_rows[SIDE][ROW_PERIOD]; /* by K, then row */
static int b_columns[COLUMN_PERIOD][SIDE];

static bool prepare(void)
{
    if (!cuda.cuMemAllocHost_v2 || !cuda.cuMemFreeHost || !cuda.cuMemcpyHtoDAsync_v2 ||
        !cuda.cuMemcpyDtoHAsync_v2 || !cuda.cuEventCreate || !cuda.cuEventRecord || !cuda.cuEventElapsedTime)
        return command_fails(OUTCOME_UNCHECKED, 0, "the driver lacks the calls for timed copies");

    /* This is the host's memory, so a failure says nothing of the GPU. */
    void *memory;
    CUresult status = CALL(cuda, cuMemAllocHost_v2, &memory, MATRIX_BYTES);
    if (status)
        return command_fails(OUTCOME_UNCHECKED, status, "the driver could not pin host memory (error %d)",
                             status);
    pinned = memory;

    return device_allocate(MATRIX_BYTES, &product.c) && CUDA(cuEventCreate, &batch_began, 0) &&
           CUDA(cuEventCreate, &batch_ended, 0);
}

static bool upload_pinned(void **matrix)
{
    return device_allocate(MATRIX_BYTES, matrix) && device_upload(*matrix, pinned, MATRIX_BYTES);
}

static bool create_operands(void)
{
    uint32_t seed = 1;
    for (size_t k = 0; k < SIDE; k++) {
        for (size_t row = 0; row < ROW_PERIOD; row++)
            a_rows[k][row] = exact_next(&seed);
        for (size_t column = 0; column < COLUMN_PERIOD; column++)
            b_columns[column][k] = exact_next(&seed);
    }

    for (size_t k = 0; k < SIDE; k++)
        for (size_t row = 0; row < SIDE; row++)
            pinned[k * SIDE + row] = half_of(a_rows[k][row % ROW_PERIOD]);
    if (!upload_pinned(&product.a))
        return false;

    for (size_t column = 0; column < SIDE; column++)
        for (size_t k = 0; k < SIDE; k++)
            pinned[column * SIDE + k] = half_of(b_columns[column % COLUMN_PERIOD][k]);
    return upload_pinned(&product.b);
}

/* The terms have random signs, so the sums and their parts stay far below 2048, and FP16 holds them exactly.
 */
static bool check_product(void)
{
    int tile[COLUMN_PERIOD][ROW_PERIOD] = {{0}};
    for (size_t column = 0; column < COLUMN_PERIOD; column++)
        for (size_t row = 0; row < ROW_PERIOD; row++)
            for (size_t k = 0; k < SIDE; k++)
                tile[column][row] += a_rows[k][row] * b_columns[column][k];

    if (!device_download(PRODUCT_CALL, pinned, product.c, MATRIX_BYTES))
        return false;

    struct mismatches mismatches = {0};
    for (size_t i = 0; i < ELEMENTS; i++)
        mismatches_check(&mismatches, i, value_of_half(pinned[i]),
                         tile[i / SIDE % COLUMN_PERIOD][i % SIDE % ROW_PERIOD]);
    return mismatches_are_none(&mismatches, precision_name(FP16), ELEMENTS);
}

static bool begin_batch(void)
{
    return CUDA(cuEventRecord, batch_began, stream);
}

/* The batch did AMOUNT of the work named WORK. Raises BEST_RATE to its rate, if that is higher. */
static bool end_batch(const char *work, double amount, double *best_rate)
{
    float milliseconds;
    if (!CUDA(cuEventRecord, batch_ended, stream) || !device_finish(work) ||
        !CUDA(cuEventElapsedTime, &milliseconds, batch_began, batch_ended))
        return false;

    double seconds = milliseconds / 1e3;
    if (seconds > 0 && amount / seconds > *best_rate)
        *best_rate = amount / seconds;
    return true;
}

static bool time_products(double *best_flops)
{
    const double operations = 2.0 * SIDE * SIDE * SIDE * PRODUCTS_IN_A_BATCH;
    if (!device_poison(product.c, MATRIX_BYTES))
        return false;

    double until = clock_monotonic() + max_run_seconds;
    for (int batch = 0; batch < MAX_BATCHES; batch++) {
        if (!begin_batch())
            return false;
        for (int i = 0; i < PRODUCTS_IN_A_BATCH; i++)
            if (!blas_multiply(&product))
                return false;
        if (!end_batch(PRODUCT_CALL, operations, best_flops))
            return false;
        if (clock_monotonic() >= until)
            break;
    }
    return true;
}

static uint16_t copied_value(size_t index)
{
    return (uint16_t)(index + index / UINT16_MAX);
}

/* Between the two directions the host's copy is wiped, so that a copy that did nothing cannot pass. */
static bool time_round_trip(double *best_upload, double *best_download)
{
    CUdeviceptr device = (uintptr_t)product.c;
    if (!begin_batch() || !CUDA(cuMemcpyHtoDAsync_v2, device, pinned, MATRIX_BYTES, stream) ||
        !end_batch("cuMemcpyHtoDAsync_v2", MATRIX_BYTES, best_upload))
        return false;

    memset(pinned, 0, MATRIX_BYTES);
    return begin_batch() && CUDA(cuMemcpyDtoHAsync_v2, pinned, device, MATRIX_BYTES, stream) &&
           end_batch("cuMemcpyDtoHAsync_v2", MATRIX_BYTES, best_download);
}

static bool time_copies(double *best_upload, double *best_download)
{
    for (size_t i = 0; i < ELEMENTS; i++)
        pinned[i] = copied_value(i);
    for (int batch = 0; batch < COPY_BATCHES; batch++)
        if (!time_round_trip(best_upload, best_download))
            return false;

    struct mismatches mismatches = {0};
    for (size_t i = 0; i < ELEMENTS; i++)
        if (pinned[i] != copied_value(i))
            mismatches_check(&mismatches, i, pinned[i], copied_value(i));

    set_current_call("cuMemcpyDtoHAsync_v2");
    return mismatches_are_none(&mismatches, "copies", ELEMENTS);
}

/* Where the job has no cuBLAS, the cut-down test times only the copies. */
void test_speed(enum wire_extent extent)
{
    bool multiplies = extent == WIRE_WHOLE_TEST;
    if (!prepare())
        return;
    if (multiplies && !(blas_start() && create_operands()))
        return;

    double flops = 0;
    double upload = 0;
    double download = 0;
    for (int run = 0; run < RUNS; run++) {
        if (!time_copies(&upload, &download))
            return;
        if (multiplies && !time_products(&flops))
            return;
    }
    if (multiplies && !check_product())
        return;

    if (multiplies)
        report_number(FACT_MATMUL_FLOPS, 0, (int64_t)flops);
    report_number(FACT_COPY_BANDWIDTH, 0, (int64_t)MIN(upload, download));

    if (device_free(product.a) && device_free(product.b) && device_free(product.c))
        (void)CUDA(cuMemFreeHost, pinned);
}
