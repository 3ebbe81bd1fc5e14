/* Rows of text, printed as aligned columns for a terminal or as a Markdown table. */
#pragma once

#include "base/text.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW };
enum colouring { WITHOUT_COLOUR, WITH_COLOUR };

enum colouring colouring_of(int fd);
/* TEXT made printable, in this style. */
const char *styled(const char *text, enum style style, enum colouring colouring);

struct table_row {
    string_vec cells;
    enum style style;
};

/* The first row holds the headings. */
struct table {
    VEC(struct table_row) rows;
};

/* The cells end with NULL. */
void table_add(struct table *table, enum style style, ...) __attribute__((sentinel));
/* Adds a cell to the last row. */
void table_extend(struct table *table, const char *cell);

void table_print(const struct table *table, struct buffer *out, enum colouring colouring);
void table_print_markdown(const struct table *table, struct buffer *out);

/* One line that GitHub's and GitLab's Markdown show as it is. */
const char *markdown_text(const char *text);
/* "a, b, c and 17 more" */
const char *first_names(const string_vec *names, size_t limit);
