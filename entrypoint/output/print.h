/* Writing to a descriptor that cudagate was given, and shares with others. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes it all, and waits for room even if FD does not block. Sets errno when it fails. */
bool print_bytes(int fd, const void *data, size_t size);
bool print_text(int fd, const char *text);

/* Writes "cudagate: MESSAGE" to stderr, as one printable line. Nothing can be done if that fails. */
void print_complaint(const char *message);
/* Says on stderr why stdout did not take all of the output. Call it while errno holds the cause. */
void print_why_output_is_lost(void);
/* Whether a short line could be written now, without a wait. */
bool can_print_at_once(int fd);
