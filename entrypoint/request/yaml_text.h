/* The text of a YAML file, for messages about it. */
#pragma once

#include "base/text.h"

/* Both count from 1. */
struct position {
    size_t line;
    size_t column;
};

struct yaml_failure {
    const char *message;
    struct position position;
};

/* One line, without its end. Of UTF-16 it keeps the low byte of each character. */
const char *yaml_source_line(const char *text, size_t length, size_t line);
/* The position of the byte at OFFSET. */
struct position yaml_position_at(const char *text, size_t length, size_t offset);
/* Names the common slip that made the parser stop at POSITION. The message is NULL if it sees none. */
struct yaml_failure yaml_find_slip(const char *text, size_t length, struct position position);
