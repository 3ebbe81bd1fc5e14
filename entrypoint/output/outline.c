#include "output/outline.h"

#include "base/escape.h"

#include <assert.h>
#include <sys/param.h>

const char *outline_styled(const struct outline *outline, enum style style, const char *text)
{
    static const char *const attributes[] = {
        [STYLE_BOLD] = "1",   [STYLE_DIM] = "2",       [STYLE_RED] = "1;31",
        [STYLE_GREEN] = "32", [STYLE_YELLOW] = "1;33",
    };

    text = escape_printable(text);
    if (!outline->has_colour || style == STYLE_PLAIN)
        return text;
    return text_format("\033[%sm%s\033[0m", attributes[style], text);
}

void table_add(struct table *table, enum style style, ...)
{
    vec_push(&table->rows, (struct table_row){.style = style});

    va_list cells;
    va_start(cells, style);
    for (const char *cell = va_arg(cells, const char *); cell; cell = va_arg(cells, const char *))
        table_extend(table, cell);
    va_end(cells);
}

void table_extend(struct table *table, const char *cell)
{
    assert(table->rows.count > 0);
    vec_push(&table->rows.items[table->rows.count - 1].cells, escape_printable(cell));
}

static int_vec column_widths(const struct table *table)
{
    int_vec widths = {0};

    vec_each (row, &table->rows) {
        /* The last cell of a row may overhang. */
        for (size_t i = 0; i + 1 < row->cells.count; i++) {
            if (i == widths.count)
                vec_push(&widths, 0);
            widths.items[i] = MAX(widths.items[i], (int)strlen(row->cells.items[i]));
        }
    }
    return widths;
}

static void print_table(struct outline *outline, const struct table *table)
{
    int_vec widths = column_widths(table);

    vec_each (row, &table->rows) {
        struct buffer line = {0};
        for (size_t i = 0; i < row->cells.count; i++) {
            bool is_padded = i + 1 < row->cells.count && i < widths.count;
            buffer_format(&line, "  %-*s", is_padded ? widths.items[i] : 0, row->cells.items[i]);
        }
        buffer_format(&outline->text, "%s\n", outline_styled(outline, row->style, buffer_text(&line)));
    }
}

static void print_markdown_table(struct buffer *out, const struct table *table)
{
    buffer_format(out, "\n");
    vec_each (row, &table->rows) {
        vec_each (cell, &row->cells)
            buffer_format(out, "| %s ", markdown_text(*cell));
        buffer_format(out, "|\n");

        if (row == table->rows.items) {
            for (size_t i = 0; i < row->cells.count; i++)
                buffer_format(out, "|---");
            buffer_format(out, "|\n");
        }
    }
}

void outline_table(struct outline *outline, struct table table)
{
    if (table.rows.count < 2)
        return;

    if (outline->format == FORMAT_MARKDOWN)
        print_markdown_table(&outline->text, &table);
    else
        print_table(outline, &table);
}

/* At the start of a line, these would begin a list or a rule. */
static bool is_block_marker(const char *line, const char *c)
{
    if (c == line)
        return strchr("-+=", *c) != NULL;

    bool follows_a_number = line + strspn(line, "0123456789") == c;
    return follows_a_number && strchr(".)", *c) && (c[1] == ' ' || !c[1]);
}

/* GitHub makes a link of a bare address. */
static bool begins_a_link(const char *line, const char *c)
{
    if (text_starts_with(c, "://"))
        return true;
    return *c == '.' && c - line >= 3 && strncasecmp(c - 3, "www", 3) == 0;
}

const char *markdown_text(const char *text)
{
    const char *line = text_trim(escape_printable(text));
    struct buffer out = {0};

    for (const char *c = line; *c; c++) {
        if (*c == '<')
            buffer_format(&out, "&lt;");
        else if (strchr("\\`*_[]>|~&$#@{}", *c) || is_block_marker(line, c) || begins_a_link(line, c))
            buffer_format(&out, "\\%c", *c);
        else
            buffer_append(&out, c, 1);
    }
    return buffer_text(&out);
}

void outline_add(struct outline *outline, enum line_kind kind, const char *format, ...)
{
    static const char *const in_text[] = {[PARAGRAPH] = "", [HEADING] = "\n", [ITEM] = "  "};
    const char *const in_markdown[] = {
        [PARAGRAPH] = outline->text.length ? "\n" : "", [HEADING] = "\n### ", [ITEM] = "- "};

    const char *line;
    FORMAT_INTO(line, format);

    if (outline->format == FORMAT_MARKDOWN)
        buffer_format(&outline->text, "%s%s\n", in_markdown[kind], markdown_text(line));
    else
        buffer_format(&outline->text, "%s%s\n", in_text[kind], escape_printable(line));
}
