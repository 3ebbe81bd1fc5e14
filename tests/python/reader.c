/* Answers questions with the product's readers of Python, so that Python's own can be held against them.
 * Each line of the input is a question with tabs between its words, and each gets one line as its answer. */
#include "job/python/dependencies.h"
#include "job/python/python.h"
#include "job/python/source.h"

#include <stdio.h>
#include <stdlib.h>

static void list_imports(const char *path)
{
    enum { MAX_SIZE = 64 << 20 };
    char *text = passing_text(&own_root, path, MAX_SIZE, NULL);
    struct source source = source_read(text_or(text, ""), SOURCE_IS_MAIN);

    if (source.error)
        printf("%s;", source.error);
    vec_each (event, &source.events)
        if (event->kind == EVENT_IMPORT)
            printf("%d %d %d %s %s;", event->line, event->guard.may_not_run, event->guard.is_caught,
                   event->name, text_join(&event->members, ","));
}

static void read_requirement(const char *line, const char *python)
{
    struct dependency dependency;
    string_vec no_extras = {0};

    if (dependency_parse(line, &dependency))
        printf("%s %d", dependency_text(&dependency),
               marker_holds(dependency.marker, version_of(python), &no_extras));
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;

    while (getline(&line, &capacity, stdin) > 0) {
        string_vec words = text_split(line, "\t\n");
        const char *question = words.items[0];

        if (text_equal(question, "imports"))
            list_imports(words.items[1]);
        else if (text_equal(question, "admits"))
            printf("%d", specifier_admits(words.items[1], words.items[2]));
        else if (text_equal(question, "requirement"))
            read_requirement(words.items[1], words.items[2]);

        printf("\n");
        arena_release_to((struct arena_mark){0});
    }
    free(line);
    return 0;
}
