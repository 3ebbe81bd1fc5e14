#include "verdict/catalogue.h"

#include "base/text.h"

#define AS_ENTRY(name, id, exit_code, severity, cause, symptoms, remedy) \
    {id, exit_code, SEVERITY_##severity, cause, symptoms, remedy},
const struct catalogue_entry catalogue[FINDING_COUNT] = {FINDINGS(AS_ENTRY)};

const struct catalogue_entry *catalogue_find(const char *id)
{
    array_each (entry, catalogue)
        if (text_equal(entry->id, id))
            return entry;
    return NULL;
}

const struct exit_code_entry *exit_codes(size_t *count)
{
    static const struct exit_code_entry entries[] = {
        {0, "Passed. After exec, the code is the job's own"},
        {80, "Bad command line or manifest"},
        {81, "The libraries cannot work together"},
        {82, "A library is not what the manifest says, or is not there"},
        {90, "No driver, or no GPU, in the container"},
        {91, "The driver does not suit the image or the manifest"},
        {92, "The image has no code for this GPU"},
        {93, "The GPUs are not what the manifest says"},
        {94, "Host memory, shared memory, locked memory or an NCCL setting rules the job out"},
        {95, "A GPU is in use"},
        {96, "Another node of the job did not arrive"},
        {100, "CUDA would not start, or its kernel failed"},
        {101, "The cuDNN test failed"},
        {102, "The NCCL test failed"},
        {103, "A GPU is unhealthy"},
        {104, "The deadline passed"},
        {105, "The cuBLAS test failed"},
        {110, "cudagate itself could not do a check that was required"},
        {126, "COMMAND cannot be executed"},
        {127, "COMMAND was not found"},
    };
    *count = array_count(entries);
    return entries;
}

const char *exit_code_advice(int code)
{
    if (code == 80)
        return "fix the command line or manifest";
    switch (code / 10) {
    case 8:
        return "fix the image";
    case 9:
        return "the image, its settings and this host do not fit";
    case 10:
        return "suspect this node";
    case 11:
        return "a required check could not run";
    default:
        return "fix the command";
    }
}
