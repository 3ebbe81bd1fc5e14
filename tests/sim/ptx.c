#include "ptx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INSTRUCTIONS = 64, MAX_NAMES = 64, LONGEST_NAME = 64 };
enum operation { COPY, MULTIPLY_ADD, MULTIPLY, ADD, AT_LEAST, LOAD, STORE, RETURN };

/* Registers, parameters, constants and the thread's own numbers are all cells, known by name. */
struct instruction {
    enum operation operation;
    bool is_32_bit;
    int guard, cells[4];
};

struct kernel {
    char name[LONGEST_NAME], cell_names[MAX_NAMES][LONGEST_NAME];
    int cell_count, parameter_count, parameter_sizes[MAX_PARAMETERS], instruction_count;
    struct instruction instructions[MAX_INSTRUCTIONS];
};

static const struct {
    const char *name;
    enum operation operation;
    bool is_32_bit;
} opcodes[] = {
    {"mov.u32", COPY, true},
    {"ld.param.u32", COPY, true},
    {"ld.param.u64", COPY, false},
    {"cvta.to.global.u64", COPY, false},
    {"mad.lo.u32", MULTIPLY_ADD, true},
    {"mul.wide.u32", MULTIPLY, false},
    {"add.u64", ADD, false},
    {"setp.ge.u32", AT_LEAST, true},
    {"ld.global.u32", LOAD, true},
    {"st.global.u32", STORE, true},
    {"ret", RETURN, false},
};

static int cell_named(struct kernel *kernel, const char *name)
{
    int cell = 0;
    while (cell < kernel->cell_count && strcmp(kernel->cell_names[cell], name) != 0)
        cell++;
    if (cell == kernel->cell_count && cell < MAX_NAMES - 1)
        snprintf(kernel->cell_names[kernel->cell_count++], LONGEST_NAME, "%s", name);
    return cell;
}

static bool parse_statement(struct kernel *kernel, char *text)
{
    static const char separators[] = " \t\n,[]}";
    char *rest, *word = strtok_r(text, separators, &rest);
    if (!word || !strcmp(word, ".reg"))
        return true;
    struct instruction instruction = {.guard = *word == '@' ? cell_named(kernel, word + 1) : -1};
    word = *word == '@' ? strtok_r(NULL, separators, &rest) : word;
    for (size_t i = 0;
         word && i < sizeof opcodes / sizeof *opcodes && kernel->instruction_count < MAX_INSTRUCTIONS; i++) {
        if (strcmp(opcodes[i].name, word) != 0)
            continue;
        instruction.operation = opcodes[i].operation;
        instruction.is_32_bit = opcodes[i].is_32_bit;
        for (int operand = 0; operand < 4 && (word = strtok_r(NULL, separators, &rest)); operand++)
            instruction.cells[operand] = cell_named(kernel, word);
        kernel->instructions[kernel->instruction_count++] = instruction;
        return true;
    }
    return false;
}

/* The parameters are the first cells. */
static bool parse_entry(struct kernel *kernel, char *entry)
{
    char *body = strchr(entry, '{'), name[LONGEST_NAME], bits[4], *rest;
    if (!body || sscanf(entry, ".entry %63[^( ]", kernel->name) != 1)
        return false;
    *body++ = '\0';
    for (char *at = entry; (at = strstr(at + 1, ".param")) && kernel->parameter_count < MAX_PARAMETERS;) {
        if (sscanf(at, ".param .u%2s %63[a-z_]", bits, name) != 2)
            return false;
        cell_named(kernel, name);
        kernel->parameter_sizes[kernel->parameter_count++] = strcmp(bits, "64") != 0 ? 4 : 8;
    }
    for (char *statement = strtok_r(body, ";", &rest); statement; statement = strtok_r(NULL, ";", &rest))
        if (!parse_statement(kernel, statement))
            return false;
    return true;
}

struct kernel *ptx_parse(const char *text)
{
    static struct kernel kernel;
    char *copy = strdup(text), *entry = strstr(copy, ".entry");
    memset(&kernel, 0, sizeof kernel);
    bool is_valid = entry && strstr(text, "\n.version ") && strstr(text, "\n.address_size 64") &&
                    parse_entry(&kernel, entry);
    free(copy);
    return is_valid ? &kernel : NULL;
}

const char *ptx_name(const struct kernel *kernel)
{
    return kernel->name;
}

struct launch ptx_prepare(const struct kernel *kernel, unsigned blocks, unsigned block_size, void **arguments)
{
    struct launch launch = {kernel, blocks, block_size, block_size, {0}};
    for (int i = 0; i < kernel->parameter_count; i++)
        memcpy(&launch.arguments[i], arguments[i], (size_t)kernel->parameter_sizes[i]);
    return launch;
}

static CUresult run_thread(const struct kernel *kernel, uint64_t *cells)
{
    for (const struct instruction *step = kernel->instructions;
         step < kernel->instructions + kernel->instruction_count; step++) {
        uint64_t *result = &cells[step->cells[0]], a = cells[step->cells[1]], b = cells[step->cells[2]];
        if (step->guard >= 0 && !cells[step->guard])
            continue;
        if (step->operation == RETURN)
            break;
        bool touches_memory = step->operation == LOAD || step->operation == STORE;
        uint32_t *word =
            touches_memory ? device_bytes(step->operation == LOAD ? a : *result, sizeof *word) : NULL;
        if (touches_memory && !word)
            return CUDA_ERROR_ILLEGAL_ADDRESS;
        if (word && step->operation == STORE) {
            *word = (uint32_t)a;
            continue;
        }
        uint64_t values[] = {[COPY] = a,          [MULTIPLY_ADD] = a * b + cells[step->cells[3]],
                             [MULTIPLY] = a * b,  [ADD] = a + b,
                             [AT_LEAST] = a >= b, [LOAD] = word ? *word : 0};
        *result = step->is_32_bit ? (uint32_t)values[step->operation] : values[step->operation];
    }
    return CUDA_SUCCESS;
}

CUresult ptx_run(const struct launch *launch)
{
    struct kernel kernel = *launch->kernel;
    int block = cell_named(&kernel, "%ctaid.x"), size = cell_named(&kernel, "%ntid.x"),
        thread = cell_named(&kernel, "%tid.x");
    uint64_t start[MAX_NAMES] = {0}, cells[MAX_NAMES];
    for (int cell = 0; cell < kernel.cell_count; cell++)
        start[cell] = cell < kernel.parameter_count ? launch->arguments[cell]
                                                    : strtoull(kernel.cell_names[cell], NULL, 0);
    start[size] = launch->block_size;
    CUresult status = CUDA_SUCCESS;
    for (start[block] = 0; start[block] < launch->blocks; start[block]++)
        for (start[thread] = 0; start[thread] < launch->threads && !status; start[thread]++)
            status = run_thread(&kernel, memcpy(cells, start, sizeof cells));
    return status;
}
