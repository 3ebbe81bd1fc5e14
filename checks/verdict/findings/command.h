/* Findings about the start command. verdict/catalogue.h explains the columns. */
#pragma once

// clang-format off
#define COMMAND_FINDINGS(X) \
    X(COMMAND_NOT_EXECUTABLE, "command-not-executable", EXIT_CANNOT_EXECUTE, ERROR, \
      "COMMAND exists, and cannot be executed.", \
      "`permission denied`, `exec format error`.", \
      "Make it executable with chmod +x, or name its interpreter first.") \
    X(COMMAND_NOT_FOUND, "command-not-found", EXIT_NOT_FOUND, ERROR, \
      "COMMAND, or the interpreter on its #! line, was not found.", \
      "`executable file not found in $PATH`.", \
      "Correct the name, or PATH.")
// clang-format on
