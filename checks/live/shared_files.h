/* NCCL unlinks its files in /dev/shm once its peers have them, so a rank that dies can leave some behind. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

/* Adds those that the process has open or mapped. The others may be another job's. */
void shared_files_note(pid_t pid, string_vec *paths);
