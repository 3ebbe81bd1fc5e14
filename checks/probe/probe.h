/* What the files of the probe share. */
#pragma once

#include "api_lists.h"
#include "live_test_table.h"
#include "wire.h"

/* Binding a library's calls from its list, and making each one with a reply before and after.
 * A command's first failure is kept, and becomes its WIRE_DONE. */

enum need { OPTIONAL, REQUIRED };

struct binding {
    const char *name;
    size_t offset;
    enum need need;
};

#define AS_TYPEDEF(name, type) typedef type name;
#define AS_CONSTANT(name, value) name = (value),
#define AS_FIELD(need, result, name, parameters) result(*name) parameters;
/* The file that expands this names its table of calls `struct api`. */
#define AS_BINDING(need, result, name, parameters) {#name, offsetof(struct api, name), need},
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Queues a file for the next command. */
void files_add(const char *path);
/* Opens the queued files in order, and fills API from the last. */
bool files_open_and_bind(void *api, const struct binding *bindings, size_t count);
/* A call of the library that was opened last, or NULL. */
void *library_call(const char *name);
/* Reports the NVIDIA libraries that are really mapped. */
void files_report_mapped(void);

void call_begins(const char *name);
/* Reports the status, and returns it. */
int call_returns(int status);
/* Gives the status of a call. */
#define CALL(api, name, ...) (call_begins(#name), call_returns((api).name(__VA_ARGS__)))

/* Records that the command failed in the last call that began, and returns false. Only the first failure
 * counts, except that a real one replaces OUTCOME_UNCHECKED. */
bool command_fails(enum outcome outcome, int64_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The same, for a library's STATUS with its NAME, and with the library's own REASON if that is not empty. */
bool call_fails(int status, const char *name, const char *reason);
bool command_has_failed(void);
void command_finish(void);
/* Names the call that a later failure belongs to. */
void set_current_call(const char *name);

void report_number(const char *name, int gpu, int64_t value);
void report_text(const char *name, int gpu, const char *text);

/* The driver API: the GPUs, this worker's one context, and memory on its GPU. */

CUDA_TYPES(AS_TYPEDEF)
enum { CUDA_CONSTANTS(AS_CONSTANT) };

struct cuda_api {
    CUDA_CALLS(AS_FIELD)
};

extern struct cuda_api cuda;
extern CUstream stream;

/* True for success; anything else fails the command. */
bool cuda_succeeded(CUresult status);
#define CUDA(name, ...) cuda_succeeded(CALL(cuda, name, __VA_ARGS__))

void driver_start(enum wire_listing listing);
void driver_attach(int ordinal);
/* Reports what a test that has passed leaves free. */
void driver_report_free_memory(void);

bool device_allocate(size_t size, void **memory);
bool device_free(void *memory);
bool device_upload(void *memory, const void *data, size_t size);
/* Fills with a value that no test expects, so that a kernel that never ran cannot pass. */
bool device_poison(void *memory, size_t size);
/* Waits for the stream. A fault in what it ran is blamed on the call named WORK. */
bool device_finish(const char *work);
/* The same, and then copies the result to the host. */
bool device_download(const char *work, void *data, void *memory, size_t size);

/* Arrays of small integers, held on the GPU as FP32 or FP16. While the magnitudes in a sum add up to at
 * most 2048, FP16, TF32 and FP32 all give it exactly, in any order, so results are compared with ==. */

enum precision { FP32, FP16 };
enum { EXACT_MAX_VALUES = 2048 };

struct exact_array {
    enum precision precision;
    size_t count;
    int values[EXACT_MAX_VALUES];
    void *memory;
};

/* The wrong values of one result: how many there are, and the first of them. */
struct mismatches {
    size_t count;
    size_t first;
    double value;
    double expected;
};

void mismatches_check(struct mismatches *mismatches, size_t index, double value, double expected);
/* If there are any among the TOTAL values of this TYPE, the command fails. */
bool mismatches_are_none(const struct mismatches *mismatches, const char *type, size_t total);

const char *precision_name(enum precision precision);
/* The next of a sequence of values from -2 to 2, and the FP16 form of such a value. */
int exact_next(uint32_t *seed);
uint16_t half_of(int value);
/* Infinity and NaN come out as large numbers, which are just as wrong. */
float value_of_half(uint16_t half);

/* Values from -2 to 2 with no symmetry, so that a transposed or mirrored result is wrong. */
bool exact_create(struct exact_array *array, enum precision precision, size_t count, uint32_t seed);
/* Memory for a result like ARRAY, already poisoned. */
bool exact_allocate_result(const struct exact_array *array, void **memory);
/* Compares the result of the call named WORK, in MEMORY, with EXPECTED. Frees MEMORY. */
bool exact_compare(const char *work, const struct exact_array *expected, void *memory);

/* Matrix products through the job's cuBLAS. Matrices are column-major. */

#define PRODUCT_CALL "cublasSgemmEx"

/* C = A B, where A is M by K and B is K by N. The three are in the GPU's memory. */
struct product {
    enum precision precision;
    int m;
    int n;
    int k;
    void *a;
    void *b;
    void *c;
};

/* Opens the queued files, and makes a handle on the worker's stream. */
bool blas_start(void);
/* Puts the product on the stream. */
bool blas_multiply(const struct product *product);

/* The commands that need a context, or none of CUDA at all. Each reports, and none judges. */

#define AS_TEST_FUNCTION(constant, name, stem, ...) void test_##stem(enum wire_extent extent);
GPU_TESTS(AS_TEST_FUNCTION)

/* One rank of the NCCL test. */
void nccl_make_id(void);
void nccl_join(int rank, int ranks, const char *id_text);
void nccl_launch(void);
void nccl_verify(void);
void nccl_measure_bandwidth(void);
void nccl_leave(void);

void read_health(bool is_sandboxed);
