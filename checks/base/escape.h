/* Paths, GPU names and library output are any bytes at all. These keep them text. */
#pragma once

#include "base/text.h"

/* Valid UTF-8 with no control character: each offending byte becomes \xNN. */
const char *escape_printable(const char *text);
/* Valid UTF-8, for formats that escape control characters themselves. */
const char *escape_utf8(const char *text);
const char *escape_xml(const char *text);
/* One word for a POSIX shell, quoted only where it must be. */
const char *escape_shell(const char *text);
