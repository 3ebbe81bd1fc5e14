#include "process/launch.h"

#include "output/print.h"
#include "output/result.h"

#include <errno.h>
#include <unistd.h>

int launch_exec(char **command)
{
    (void)execvp(command[0], command);
    int cause = errno;

    char *program[] = {command[0], NULL};
    print_complaint(text_format("cannot start `%s`: %s", command_text(program), strerror(cause)));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}
