/* Aligned columns for a terminal. */
#pragma once

#include "base/text.h"

#define BOLD "1"
#define DIM "2"
#define RED "1;31"
#define GREEN "32"
#define YELLOW "1;33"

struct table_row {
    string_vec cells;
    const char *style; /* NULL for none */
};

struct table {
    VEC(struct table_row) rows;
};

/* The cells end with NULL. */
void table_add(struct table *table, const char *style, ...) __attribute__((sentinel));
void table_print(const struct table *table, struct buffer *out, bool colour);
const char *styled(const char *text, const char *style, bool colour);
