#include "request/manifest_keys.h"

#include "base/quantity.h"
#include "base/suggest.h"
#include "nvidia/libraries.h"
#include "request/values.h"
#include "verdict/catalogue.h"

static void *field_of(const struct assignment *assignment)
{
    return (char *)assignment->spec + assignment->key->field;
}

static bool read_format_version(const struct assignment *assignment, struct error *error)
{
    return text_is_one_of(assignment->text, "1 1.0") ||
           error_set(
               error,
               "this cudagate reads version 1 of the format, not `%s`; the CUDA version goes in `cuda:`",
               assignment->text);
}

static bool parse_expectation(const struct assignment *assignment, struct expectation *expectation,
                              struct error *error)
{
    expectation->is_set = true;
    expectation->place = assignment->place;
    return constraint_parse(assignment->text, &expectation->constraint, error);
}

static bool read_expectation(const struct assignment *assignment, struct error *error)
{
    return parse_expectation(assignment, field_of(assignment), error);
}

static bool read_count(const struct assignment *assignment, struct error *error)
{
    return (!strpbrk(assignment->text, ".vV") && read_expectation(assignment, error)) ||
           error_set(error, "`%s` is not a count such as 8 or \">=2\"", assignment->text);
}

static bool read_capability(const struct assignment *assignment, struct error *error)
{
    enum { HIGHEST_MAJOR = 29 };
    const struct expectation *capability = field_of(assignment);
    if (!read_expectation(assignment, error))
        return false;
    vec_each (comparison, &capability->constraint.comparisons)
        if (comparison->version.part[0] > HIGHEST_MAJOR)
            return error_set(error, "write a compute capability with its dot, as in 8.0");
    return true;
}

static bool read_pin(const struct assignment *assignment, struct error *error)
{
    const char *name =
        text_after(assignment->path, ".") ? text_after(assignment->path, ".") : assignment->path;
    struct pin pin = {.library = nvidia_library_named(name)->name};
    if (!parse_expectation(assignment, &pin.expected, error))
        return false;
    /* The runtime's own files hold no more than major and minor. */
    vec_each (comparison, &pin.expected.constraint.comparisons)
        if (text_equal(pin.library, "cuda"))
            comparison->version = version_cut(comparison->version, 2);
    struct pin *earlier = (struct pin *)spec_pin(assignment->spec, pin.library);
    if (earlier)
        *earlier = pin;
    else
        vec_push(&assignment->spec->pins, pin);
    return true;
}

static bool read_text(const struct assignment *assignment, struct error *error)
{
    *(const char **)field_of(assignment) = assignment->text;
    return !version_of(assignment->text).count ||
           error_set(error, "give the interpreter's path, not its version");
}

static bool read_workload(const struct assignment *assignment, struct error *error)
{
    const char *name = assignment->text;
    if (*name != '/' && (!*name || strpbrk(name, "/ =<>-")))
        return error_set(error, "`%s` is neither an import name, such as flash_attn, nor an absolute path",
                         name);
    strings_add_once(&assignment->spec->workloads, name);
    return true;
}

static bool read_size(const struct assignment *assignment, struct error *error)
{
    struct minimum *minimum = field_of(assignment);
    minimum->is_set = true;
    minimum->place = assignment->place;
    if (!size_parse(assignment->text, &minimum->bytes, error))
        return false;
    return !minimum->bytes || minimum->bytes >= 64 * KIB ||
           error_set(error, "`%s` is only %ju bytes; give a unit, as in 64Gi", assignment->text,
                     (uintmax_t)minimum->bytes);
}

static bool read_limit(const struct assignment *assignment, struct error *error)
{
    if (!text_is_one_of(text_lower(assignment->text), "unlimited -1"))
        return read_size(assignment, error);
    *(struct minimum *)field_of(assignment) = (struct minimum){true, SIZE_UNLIMITED, assignment->place};
    return true;
}

static bool parse_smoke(const char *text, enum smoke *smoke, struct error *error)
{
    bool is_on = true, is_auto = text_equal(text_lower(text), "auto");
    if (!is_auto && !boolean_parse(text, &is_on, error))
        return error_set(error, "`%s` is not one of auto, true, false", text);
    *smoke = is_auto ? SMOKE_AUTO : is_on ? SMOKE_REQUIRED : SMOKE_OFF;
    return true;
}

static bool read_smoke(const struct assignment *assignment, struct error *error)
{
    return parse_smoke(assignment->text, field_of(assignment), error);
}

/* `true` cannot require the tests of libraries that the job may not have. */
static bool read_all_smoke(const struct assignment *assignment, struct error *error)
{
    enum smoke *smoke = assignment->spec->smoke;
    if (!parse_smoke(assignment->text, &smoke[TEST_CUDA], error))
        return false;
    smoke[TEST_CUDNN] = smoke[TEST_CUBLAS] = smoke[TEST_NCCL] =
        smoke[TEST_CUDA] == SMOKE_OFF ? SMOKE_OFF : SMOKE_AUTO;
    return true;
}

static bool read_duration(const struct assignment *assignment, struct error *error)
{
    return duration_parse(assignment->text, field_of(assignment), error);
}

/* Any setting of the NCCL test implies that it is required. */
static bool read_nccl_setting(const struct assignment *assignment, struct error *error)
{
    struct spec *spec = assignment->spec;
    spec->smoke[TEST_NCCL] = SMOKE_REQUIRED;
    if (field_of(assignment) == &spec->join_timeout)
        return read_duration(assignment, error);
    if (field_of(assignment) == &spec->bus_bandwidth) {
        spec->bus_bandwidth.is_set = true;
        spec->bus_bandwidth.place = assignment->place;
        return rate_parse(assignment->text, &spec->bus_bandwidth.bytes, error);
    }
    int scope = 0;
    bool is_valid = choice_parse(assignment->text, "node job", &scope, error);
    spec->nccl_spans_job = scope == 1;
    return is_valid;
}

static bool read_mode(const struct assignment *assignment, struct error *error)
{
    return mode_parse(assignment->text, field_of(assignment), error);
}

static bool read_ignored(const struct assignment *assignment, struct error *error)
{
    const struct catalogue_entry *entry = catalogue_find(text_lower(assignment->text));
    if (entry && entry->exit_code == 80)
        return error_set(error, "`%s` cannot be ignored", entry->id);
    if (entry) {
        strings_add_once(&assignment->spec->ignored, entry->id);
        return true;
    }
    string_vec ids = {0};
    array_each (known, catalogue)
        vec_push(&ids, known->id);
    return error_set(error, "`%s` is not the id of a finding%s", assignment->text,
                     suggest_hint(assignment->text, &ids));
}

#define FIELD(name) offsetof(struct spec, name)

/* docs/manifest.schema.json lists the same keys, and a test holds the two together. */
static const struct manifest_key keys[] = {
    {"version", read_format_version, 0, false},
    {"cuda", read_pin, 0, false},
    {"cudnn", read_pin, 0, false},
    {"nccl", read_pin, 0, false},
    {"libraries.*", read_pin, 0, false},
    {"driver", read_expectation, FIELD(driver), false},
    {"python", read_text, FIELD(python), false},
    {"workload", read_workload, FIELD(workloads), true},
    {"gpus.count", read_count, FIELD(gpu_count), false},
    {"gpus.compute_capability", read_capability, FIELD(gpu_capability), false},
    {"gpus.memory", read_size, FIELD(gpu_memory), false},
    {"gpus.free_memory", read_size, FIELD(gpu_free_memory), false},
    {"host.memory", read_size, FIELD(host_memory), false},
    {"host.shm", read_size, FIELD(shm), false},
    {"host.memlock", read_limit, FIELD(memlock), false},
    {"smoke", read_all_smoke, 0, false},
    {"smoke.cuda", read_smoke, FIELD(smoke[TEST_CUDA]), false},
    {"smoke.cudnn", read_smoke, FIELD(smoke[TEST_CUDNN]), false},
    {"smoke.cublas", read_smoke, FIELD(smoke[TEST_CUBLAS]), false},
    {"smoke.nccl", read_smoke, FIELD(smoke[TEST_NCCL]), false},
    {"smoke.nccl.min_bus_bandwidth", read_nccl_setting, FIELD(bus_bandwidth), false},
    {"smoke.nccl.scope", read_nccl_setting, FIELD(nccl_spans_job), false},
    {"smoke.nccl.join_timeout", read_nccl_setting, FIELD(join_timeout), false},
    {"timeout", read_duration, FIELD(timeout), false},
    {"mode", read_mode, FIELD(mode), false},
    {"ignore", read_ignored, FIELD(ignored), true},
    {"targets", NULL, FIELD(targets), true},
};

const struct manifest_key *manifest_key_find(const char *path)
{
    if (text_starts_with(path, "libraries."))
        path = nvidia_library_named(text_after(path, ".")) ? "libraries.*" : NULL;
    array_each (key, keys)
        if (text_equal(key->path, path))
            return key;
    return NULL;
}

string_vec manifest_keys_under(const char *section)
{
    string_vec names = {0};
    const char *prefix = *section ? text_format("%s.", section) : "";
    array_each (key, keys)
        if (text_starts_with(key->path, prefix))
            strings_add_once(&names, text_until(key->path + strlen(prefix), "."));
    return text_equal(section, "libraries") ? nvidia_library_names() : names;
}

const char *manifest_key_elsewhere(const char *name)
{
    array_each (key, keys)
        if (text_equal(key->path, name) || text_ends_with(key->path, text_format(".%s", name)))
            return nvidia_library_named(name) && strchr(key->path, '.') ? text_format("libraries.%s", name)
                                                                        : key->path;
    return nvidia_library_named(name) ? text_format("libraries.%s", name) : NULL;
}

void manifest_key_clear(struct spec *spec, const struct manifest_key *list)
{
    if (list->read)
        *(string_vec *)((char *)spec + list->field) = (string_vec){0};
    else
        spec->targets = (target_vec){0};
}
