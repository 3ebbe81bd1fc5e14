/* Paragraphs, and headings with items, as plain text or as Markdown. Whatever is put in stays text. */
#pragma once

#include "request/options.h"

struct outline {
    enum format format;
    struct buffer text;
};

/* Refuses JUnit, which has no form for an answer that is neither a pass nor a failure. */
bool outline_check_format(enum format format, struct error *error);

void outline_paragraph(struct outline *outline, const char *format, ...) PRINTF_LIKE(2, 3);
void outline_heading(struct outline *outline, const char *format, ...) PRINTF_LIKE(2, 3);
void outline_item(struct outline *outline, const char *format, ...) PRINTF_LIKE(2, 3);
