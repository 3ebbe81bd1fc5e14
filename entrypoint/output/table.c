#include "output/table.h"

#include "base/escape.h"

#include <sys/param.h>

enum { MAX_COLUMNS = 8 };

const char *styled(const char *text, const char *style, bool colour)
{
    return colour && style ? text_format("\033[%sm%s\033[0m", style, text) : text;
}

void table_add(struct table *table, const char *style, ...)
{
    struct table_row row = {.style = style};
    va_list cells;
    va_start(cells, style);
    for (const char *cell; row.cells.count < MAX_COLUMNS && (cell = va_arg(cells, const char *));)
        vec_push(&row.cells, escape_printable(cell));
    va_end(cells);
    vec_push(&table->rows, row);
}

void table_print(const struct table *table, struct buffer *out, bool colour)
{
    size_t widths[MAX_COLUMNS] = {0};
    vec_each (row, &table->rows)
        for (size_t i = 0; i < row->cells.count; i++)
            widths[i] = MAX(widths[i], strlen(row->cells.items[i]));
    vec_each (row, &table->rows) {
        struct buffer line = {0};
        for (size_t i = 0; i < row->cells.count; i++)
            buffer_format(&line, "  %-*s", i + 1 < row->cells.count ? (int)widths[i] : 0,
                          row->cells.items[i]);
        buffer_format(out, "%s\n", styled(buffer_text(&line), row->style, colour));
    }
}
