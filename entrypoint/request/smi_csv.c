/* Reads `nvidia-smi --query-gpu=name,driver_version --format=csv`. People gather it from many machines with
 * cat, pdsh or srun, and pass it through spreadsheets. So the header may be absent or repeated, a line may
 * start with its host, and any of four characters may part the cells. These give the same node:
 *
 *     gpu-1: name, driver_version          Host;GPU Model;NVIDIA Driver
 *     gpu-1: Tesla T4, 580.65.06           gpu-1;Tesla T4;580.65.06
 *
 * A column is known by its title, or with no header by its place. What fits neither is refused, since a node
 * whose driver went unread would pass. */
#include "request/node_list.h"
#include "request/values.h"

#include <assert.h>

#define NOT_A_ROW "is no header, and no row of a GPU and its driver"
#define ADVICE                                                                                       \
    "Give the output of `nvidia-smi --query-gpu=name,driver_version --format=csv` with its header, " \
    "or of `kubectl get nodes -o json`"

enum { MAX_LINE_LENGTH = 16384, MAX_SHOWN = 80 };

enum column { COLUMN_HOST, COLUMN_GPU, COLUMN_DRIVER, COLUMN_CAPABILITY, COLUMN_COUNT };

/* In lower case, with only their letters, and without a leading "nvidia". */
static const char *const titles[COLUMN_COUNT] = {
    [COLUMN_HOST] = "host hostname node nodename machine server",
    [COLUMN_GPU] = "name gpu gpuname gpumodel gputype model product productname",
    [COLUMN_DRIVER] = "driver driverversion gpudriver gpudriverversion",
    [COLUMN_CAPABILITY] = "computecap computecapability",
};

struct line {
    size_t number;
    const char *text;
    const char *host; /* from the prefix that pdsh, clush or `srun --label` puts before it */
    char separator;
    string_vec cells;
};

/* The arena is released after each line, so the next two hold nothing of it. */

struct header {
    size_t width;               /* 0 if there is none */
    size_t place[COLUMN_COUNT]; /* from 1, or 0 if there is no such column */
    const char *mistake;        /* It counts only if a row follows. */
    size_t line_number;
    char separator;
};

struct table {
    struct node_list *list;
    struct header header; /* the latest */
    size_t title_number;  /* of the first line that is no row, which is a title if a header follows it */
};

/* Where a semicolon or a tab parts the cells, a comma may be a decimal mark. */
static char separator_of(const char *text, char of_header)
{
    if (of_header && strchr(text, of_header))
        return of_header;

    for (const char *separator = "\t;|"; *separator; separator++)
        if (strchr(text_trim(text), *separator))
            return *separator;
    return ',';
}

static string_vec split_cells(const char *text, char separator)
{
    string_vec cells = {0};
    struct buffer cell = {0};
    bool is_quoted = false;

    for (const char *c = text;; c++) {
        if (!*c || (*c == separator && !is_quoted)) {
            vec_push(&cells, text_trim(buffer_text(&cell)));
            cell = (struct buffer){0};
        } else if (*c == '"') {
            is_quoted = !is_quoted;
        } else {
            buffer_append(&cell, c, 1);
        }
        if (!*c)
            return cells;
    }
}

static struct line split_line(size_t number, const char *text, const struct header *header)
{
    struct line line = {.number = number, .text = text_trim(text)};
    const char *first_word = text_until(line.text, " \t,;|\"");
    if (strlen(first_word) > 1 && text_ends_with(first_word, ":")) {
        line.host = text_slice(first_word, strlen(first_word) - 1);
        text = line.text + strlen(first_word);
    }

    line.separator = separator_of(text, header->separator);
    line.cells = split_cells(text, line.separator);
    return line;
}

/* A comment, a rule, an empty row or a spreadsheet's total. */
static bool is_decoration(const struct line *line)
{
    return *line->text == '#' || text_equal(text_lower(line->cells.items[0]), "total") ||
           text_consists_of(text_join(&line->cells, ""), "-=: ");
}

static enum column column_titled(const char *cell)
{
    struct buffer letters = {0};
    for (const char *c = text_lower(cell); *c; c++)
        if (*c >= 'a' && *c <= 'z')
            buffer_append(&letters, c, 1);

    const char *title = buffer_text(&letters);
    if (text_starts_with(title, "nvidia"))
        title += strlen("nvidia");

    /* A host may be called gpu-1. */
    enum column column = strpbrk(cell, "0123456789") ? COLUMN_COUNT : 0;
    while (column < COLUMN_COUNT && !text_is_one_of(title, titles[column]))
        column++;
    return column;
}

static bool read_header(const struct line *line, struct header *header)
{
    *header = (struct header){
        .width = line->cells.count, .line_number = line->number, .separator = line->separator};
    bool has_unknown_title = false;

    for (size_t i = 0; i < line->cells.count; i++) {
        const char *cell = line->cells.items[i];
        enum column column = column_titled(cell);
        if (is_driver_version(cell))
            return false;

        if (column == COLUMN_COUNT)
            has_unknown_title |= *cell != '\0';
        else if (header->place[column])
            header->mistake = "two columns may hold the same thing";
        else
            header->place[column] = i + 1;
    }

    if (has_unknown_title && !header->place[COLUMN_DRIVER])
        header->mistake = "no column is known to hold the driver";
    if (has_unknown_title && !header->place[COLUMN_GPU] && !header->place[COLUMN_CAPABILITY])
        header->mistake = "no column is known to hold the GPU";
    return header->place[COLUMN_GPU] || header->place[COLUMN_DRIVER];
}

/* NULL where nvidia-smi has no value, and writes [N/A] or [Unknown Error]. */
static const char *cell_of(const struct line *line, const struct header *header, enum column column)
{
    size_t place = header->place[column];
    if (!place || place > line->cells.count)
        return NULL;

    const char *cell = line->cells.items[place - 1];
    return *cell && *cell != '[' && !text_equal(cell, "N/A") ? cell : NULL;
}

/* With no header the order is [host,] GPU, driver [, compute capability]. Returns whether the line has it. */
static bool assume_header(const struct line *line, struct header *header)
{
    const char *first = line->cells.items[0];
    bool may_be_host = !strchr(first, ' ') && !text_consists_of(first, "0123456789.");
    bool has_host = may_be_host && line->cells.count > 2 && !is_driver_version(line->cells.items[1]);

    *header = (struct header){0};
    for (enum column column = has_host ? COLUMN_HOST : COLUMN_GPU; column < COLUMN_COUNT; column++)
        if (header->width < line->cells.count)
            header->place[column] = ++header->width;
    return is_driver_version(cell_of(line, header, COLUMN_DRIVER));
}

/* A row that is cut short, or nvidia-smi's own error message, must not pass for a node with few facts. */
static bool fits(const struct line *line, const struct header *header)
{
    array_each (place, header->place)
        if (*place > line->cells.count)
            return false;

    for (size_t i = header->width; i < line->cells.count; i++)
        if (*line->cells.items[i])
            return false;
    return true;
}

static bool refuse_line(const struct line *line, struct error *error)
{
    return error_set(error, "line %zu " NOT_A_ROW ": `%.*s`. " ADVICE, line->number, MAX_SHOWN, line->text);
}

static bool read_row(const struct line *line, const struct header *header, struct listed_node *node,
                     struct error *error)
{
    if (header->mistake)
        return error_set(error, "line %zu: %s. Title them host, name (the GPU's) and driver_version",
                         header->line_number, header->mistake);
    if (!fits(line, header))
        return refuse_line(line, error);

    const char *host = text_or(cell_of(line, header, COLUMN_HOST), line->host);
    *node = (struct listed_node){
        .name = text_or(host, text_format("line %zu", line->number)),
        .gpu = cell_of(line, header, COLUMN_GPU),
        .driver = cell_of(line, header, COLUMN_DRIVER),
    };
    if (node->driver && !is_driver_version(node->driver))
        return error_set(error, "line %zu: `%.*s` is not a driver version such as 535.183.01", line->number,
                         MAX_SHOWN, node->driver);

    const char *capability = text_or(cell_of(line, header, COLUMN_CAPABILITY), "");
    (void)capability_parse(text_replace(capability, ",", "."), &node->capability);
    return true;
}

/* A host that could not answer must not be taken for a title, and drop out of the list. */
static bool is_error_message(const struct line *line)
{
    static const char *const signs[] = {"NVML", "has failed", "No devices were found", "Unable to determine"};

    array_each (sign, signs)
        if (strstr(line->text, *sign))
            return true;
    return line->host != NULL;
}

/* Gives NODE a name if the line is a row. */
static bool read_line(struct table *table, const struct line *line, struct listed_node *node,
                      struct error *error)
{
    assert(line->cells.count > 0);
    struct header header;
    if (is_decoration(line))
        return true;

    if (read_header(line, &header)) {
        *table = (struct table){.list = table->list, .header = header};
        return true;
    }

    if (table->header.width)
        return read_row(line, &table->header, node, error);
    if (assume_header(line, &header))
        return read_row(line, &header, node, error);
    if (table->list->node_count || is_error_message(line))
        return refuse_line(line, error);

    if (!table->title_number)
        table->title_number = line->number;
    return true;
}

/* A line ends at LF, CRLF or CR. */
static bool take_line(struct node_list *list, char text[MAX_LINE_LENGTH + 1], struct error *error)
{
    size_t length = 0;
    int byte = node_list_next(list);

    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = node_list_next(list)) {
        if (!byte)
            return error_set(error, "it is not text in UTF-8");
        if (length == MAX_LINE_LENGTH)
            return error_set(error, "line %zu is longer than the limit of %d bytes", list->line,
                             MAX_LINE_LENGTH);
        text[length++] = (char)byte;
    }
    text[length] = '\0';

    if (byte == '\r' && node_list_peek_past(list, "") != '\n')
        list->line++;
    return true;
}

bool smi_csv_read(struct node_list *list, struct error *error)
{
    struct table table = {.list = list};

    while (node_list_peek_past(list, "\n") != EOF) {
        size_t number = list->line;
        char text[MAX_LINE_LENGTH + 1];
        if (!take_line(list, text, error))
            return false;

        struct arena_mark scratch = arena_mark();
        struct line line = split_line(number, text_replace(text, NO_BREAK_SPACE, " "), &table.header);
        struct listed_node node = {0};
        if (!read_line(&table, &line, &node, error))
            return false;

        if (!node.name)
            arena_release_to(scratch);
        else if (!node_list_add(list, node, scratch, error))
            return false;
    }

    if (table.title_number)
        return error_set(error, "line %zu " NOT_A_ROW ". " ADVICE, table.title_number);
    return true;
}
