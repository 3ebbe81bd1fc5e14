#include "fuzz.h"

#include "stack/command/shell.h"

static void fuzz(const char *data, size_t size)
{
    struct environment environment = {text_words("PATH=/bin HOME=/root", " ")};
    string_vec arguments = text_words("python train.py", " "), words;
    for (size_t commands = 0; shell_next_command(&data, &environment, &arguments, &words); commands++)
        if (commands > size)
            __builtin_trap();
}
