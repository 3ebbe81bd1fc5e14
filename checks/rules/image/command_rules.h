/* The start command: whether it can be executed. */
#pragma once

#include "stack/command/command.h"
#include "verdict/report.h"

void judge_command(struct report *report, const struct command *command);
