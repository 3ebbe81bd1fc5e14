/* Findings about cudagate's own input, the checks that it could not do, and the start command.
 * verdict/catalogue.h explains the columns. */
#pragma once

// clang-format off
#define REQUEST_FINDINGS(X) \
    X(USAGE_INVALID, "usage-invalid", EXIT_BAD_INPUT, ERROR, \
      "An option or a CUDAGATE_* variable is not valid, or an image or a list of nodes that it names cannot be read.", \
      "Nothing: this is cudagate's own input.", \
      "Correct what is named; `cudagate --help` lists the options.") \
    X(MANIFEST_INVALID, "manifest-invalid", EXIT_BAD_INPUT, ERROR, \
      "The manifest or a --set value cannot be read, is not valid YAML, or has an unknown key or a bad value.", \
      "Nothing: this is cudagate's own input.", \
      "Correct the place that is shown; `cudagate init` prints a valid manifest.") \
    X(SETTING_UNKNOWN, "setting-unknown", EXIT_BAD_INPUT, WARNING, \
      "A CUDAGATE_* variable looks mistyped, or CUDAGATE_SET names a finding that this release does not know. It has no effect.", \
      "Nothing: this is cudagate's own input.", \
      "Correct or remove it; `cudagate --help` lists the variables, and `cudagate explain` the findings.") \
    X(NOT_CHECKED, "not-checked", EXIT_NOT_CHECKED, ERROR, \
      "cudagate could not do a check. That is an error if the manifest required it, and otherwise a warning.", \
      "Nothing: the job may be healthy.", \
      "Remove the obstacle that is named, or drop the requirement from the manifest.") \
    X(COMMAND_NOT_EXECUTABLE, "command-not-executable", EXIT_CANNOT_EXECUTE, ERROR, \
      "COMMAND exists, and cannot be executed.", \
      "`permission denied`, `exec format error`.", \
      "Make it executable with chmod +x, or name its interpreter first.") \
    X(COMMAND_NOT_FOUND, "command-not-found", EXIT_NOT_FOUND, ERROR, \
      "COMMAND, the interpreter on its #! line, or its ELF interpreter was not found.", \
      "`executable file not found in $PATH`.", \
      "Correct the name, or PATH.") \
    X(COMMAND_UNCLEAR, "command-unclear", EXIT_NOT_CHECKED, WARNING, \
      "Only running the start command would tell which program is the job, so faults in the libraries are only warnings.", \
      "Nothing, if the job is healthy. If it is not, it fails as it would with no gate.", \
      "Put the gate last: end the script with `exec cudagate -- \"$@\"`, or put `cudagate --` in front of the job's own command.") \
    X(COMMAND_NEEDS_MORE_GPUS, "command-needs-more-gpus", EXIT_GPUS_UNFIT, ERROR, \
      "An option of the command counts GPUs of this node, and the job sees fewer.", \
      "`invalid device ordinal`, or a server that refuses its tensor-parallel size.", \
      "Give the job more GPUs, or lower the option.") \
    X(COMMAND_SHARES_GPUS, "command-shares-gpus", EXIT_GPUS_UNFIT, WARNING, \
      "The command starts more processes on this node than the job sees GPUs.", \
      "`invalid device ordinal` or `Duplicate GPU detected`, unless the processes are meant to share.", \
      "Give the job a GPU for each process, or start fewer.")
// clang-format on
