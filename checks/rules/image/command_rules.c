#include "rules/image/command_rules.h"

#include <errno.h>

void judge_command(struct report *report, const struct command *command)
{
    if (!command->words.count) {
        check_skip(report, CHECK_COMMAND, "no command was given");
        return;
    }
    struct scope scope = check_begin(report, CHECK_COMMAND);
    if (command->exec_error)
        report_add(scope, command->exec_error == ENOENT ? F_COMMAND_NOT_FOUND : F_COMMAND_NOT_EXECUTABLE,
                   "cannot start `%s`: %s", command->words.items[0], command->why_not_executable);
}
