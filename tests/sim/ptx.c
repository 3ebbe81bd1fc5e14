#include "ptx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INSTRUCTIONS = 64, MAX_OPERANDS = 4, MAX_NAMES = 64, MAX_NAME_SIZE = 64, NO_GUARD = -1 };
enum operation { COPY, MULTIPLY_ADD, MULTIPLY, ADD, AT_LEAST, LOAD, STORE, RETURN };

/* Registers, parameters, constants and the thread's own numbers are all cells, known by name. */
struct instruction {
    enum operation operation;
    bool is_32_bit;
    int guard;
    int cells[MAX_OPERANDS]; /* the result first */
};

struct kernel {
    char name[MAX_NAME_SIZE];
    int cell_count;
    char cell_names[MAX_NAMES][MAX_NAME_SIZE];
    int parameter_count;
    int parameter_sizes[MAX_PARAMETERS];
    int instruction_count;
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
        snprintf(kernel->cell_names[kernel->cell_count++], MAX_NAME_SIZE, "%s", name);
    return cell;
}

static bool read_opcode(const char *word, struct instruction *instruction)
{
    for (size_t i = 0; word && i < sizeof opcodes / sizeof *opcodes; i++) {
        if (strcmp(opcodes[i].name, word) == 0) {
            instruction->operation = opcodes[i].operation;
            instruction->is_32_bit = opcodes[i].is_32_bit;
            return true;
        }
    }
    return false;
}

static bool parse_statement(struct kernel *kernel, char *text)
{
    static const char separators[] = " \t\n,[]}";
    char *rest;
    char *word = strtok_r(text, separators, &rest);
    if (!word || !strcmp(word, ".reg"))
        return true;

    struct instruction instruction = {.guard = NO_GUARD};
    if (*word == '@') {
        instruction.guard = cell_named(kernel, word + 1);
        word = strtok_r(NULL, separators, &rest);
    }
    if (!read_opcode(word, &instruction) || kernel->instruction_count == MAX_INSTRUCTIONS)
        return false;

    for (int operand = 0; operand < MAX_OPERANDS; operand++) {
        word = strtok_r(NULL, separators, &rest);
        if (word)
            instruction.cells[operand] = cell_named(kernel, word);
    }
    kernel->instructions[kernel->instruction_count++] = instruction;
    return true;
}

/* The parameters are the first cells. */
static bool parse_parameters(struct kernel *kernel, const char *heading)
{
    for (const char *at = strstr(heading, ".param"); at; at = strstr(at + 1, ".param")) {
        char bits[4];
        char name[MAX_NAME_SIZE];
        if (kernel->parameter_count == MAX_PARAMETERS ||
            sscanf(at, ".param .u%2s %63[a-z_]", bits, name) != 2)
            return false;

        cell_named(kernel, name);
        kernel->parameter_sizes[kernel->parameter_count++] = strcmp(bits, "64") == 0 ? 8 : 4;
    }
    return true;
}

static bool parse_entry(struct kernel *kernel, char *entry)
{
    char *brace = strchr(entry, '{');
    if (!brace || sscanf(entry, ".entry %63[^( ]", kernel->name) != 1)
        return false;

    *brace = '\0';
    if (!parse_parameters(kernel, entry))
        return false;

    char *rest;
    for (char *statement = strtok_r(brace + 1, ";", &rest); statement; statement = strtok_r(NULL, ";", &rest))
        if (!parse_statement(kernel, statement))
            return false;
    return true;
}

struct kernel *ptx_parse(const char *text)
{
    static struct kernel kernel;
    if (!strstr(text, "\n.version ") || !strstr(text, "\n.address_size 64"))
        return NULL;

    memset(&kernel, 0, sizeof kernel);
    char *copy = strdup(text);
    char *entry = strstr(copy, ".entry");
    bool is_valid = entry && parse_entry(&kernel, entry);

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

static uint64_t calculate(const struct instruction *step, const uint64_t *cells)
{
    uint64_t a = cells[step->cells[1]];
    uint64_t b = cells[step->cells[2]];

    switch (step->operation) {
    case MULTIPLY_ADD:
        return a * b + cells[step->cells[3]];
    case MULTIPLY:
        return a * b;
    case ADD:
        return a + b;
    case AT_LEAST:
        return a >= b;
    default:
        return a;
    }
}

/* Returns false for an address outside the GPU's memory. */
static bool execute(const struct instruction *step, uint64_t *cells)
{
    uint64_t *first = &cells[step->cells[0]];
    uint64_t second = cells[step->cells[1]];
    uint32_t *word;

    switch (step->operation) {
    case LOAD:
        word = device_bytes(second, sizeof *word);
        if (word)
            *first = *word;
        return word != NULL;
    case STORE:
        word = device_bytes(*first, sizeof *word);
        if (word)
            *word = (uint32_t)second;
        return word != NULL;
    default:
        *first = calculate(step, cells);
        if (step->is_32_bit)
            *first = (uint32_t)*first;
        return true;
    }
}

static bool run_thread(const struct kernel *kernel, const uint64_t *start)
{
    uint64_t cells[MAX_NAMES];
    memcpy(cells, start, sizeof cells);

    for (int i = 0; i < kernel->instruction_count; i++) {
        const struct instruction *step = &kernel->instructions[i];
        if (step->guard != NO_GUARD && !cells[step->guard])
            continue;
        if (step->operation == RETURN)
            break;
        if (!execute(step, cells))
            return false;
    }
    return true;
}

CUresult ptx_run(const struct launch *launch)
{
    struct kernel kernel = *launch->kernel;
    int block = cell_named(&kernel, "%ctaid.x");
    int size = cell_named(&kernel, "%ntid.x");
    int thread = cell_named(&kernel, "%tid.x");

    /* A constant's name is its value, and a register's gives 0. */
    uint64_t start[MAX_NAMES] = {0};
    for (int cell = 0; cell < kernel.cell_count; cell++)
        start[cell] = strtoull(kernel.cell_names[cell], NULL, 0);
    for (int cell = 0; cell < kernel.parameter_count; cell++)
        start[cell] = launch->arguments[cell];
    start[size] = launch->block_size;

    for (start[block] = 0; start[block] < launch->blocks; start[block]++)
        for (start[thread] = 0; start[thread] < launch->threads; start[thread]++)
            if (!run_thread(&kernel, start))
                return CUDA_ERROR_ILLEGAL_ADDRESS;
    return CUDA_SUCCESS;
}
