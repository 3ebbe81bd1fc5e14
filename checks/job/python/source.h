/* What one file of Python does that bears on the GPU stack, in the order of its lines. Nothing is evaluated:
 * an event says only that a statement is there, and what stands round it.
 *
 *     import os, torch                         IMPORT os; IMPORT torch
 *     os.environ["NCCL_P2P_DISABLE"] = "1"     SETTING NCCL_P2P_DISABLE=1
 *     def main():
 *         try: import flash_attn               IMPORT flash_attn, which may not run and is caught
 *         except ImportError:
 *             os.system("pip install x")       TRAIT starts a process; TRAIT spells an installer
 */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "known/python_names.h"

/* What stands round a statement. */
struct guard {
    bool may_not_run; /* a function, a branch or a loop */
    bool is_caught;   /* a `try` that has an `except`, a `suppress` or a test of `find_spec` */
    bool is_fallback; /* an `except` */
};

struct guard guard_within(struct guard outer, struct guard inner);
/* Whether a failure is surer to stop the job under A than under B. */
bool guard_is_surer(struct guard a, struct guard b);
/* Whether KEY is new to GUARDS, or was met only under less sure ones. It then notes GUARD there. */
bool guard_is_surest_yet(struct map *guards, const char *key, struct guard guard);

enum event_kind {
    EVENT_IMPORT,         /* NAME is the module, with the dots of a relative import. */
    EVENT_IMPORT_BY_CALL, /* import_module() or __import__(). NAME is NULL if it is computed. */
    EVENT_SETTING,        /* NAME is a variable of the environment. VALUE is NULL if it is not known. */
    EVENT_TRAIT,          /* The statement shows the TRAIT. */
    EVENT_LIBRARY_NAME,   /* NAME is a word of a string, with ".so" in it. */
    EVENT_PATH,           /* NAME is a string that starts with "/", or ends in ".py". */
};

struct event {
    enum event_kind kind;
    int line;
    struct guard guard;
    const char *name;

    string_vec members;    /* IMPORT: what `from NAME import` asks for */
    const char *value;     /* SETTING */
    bool is_default;       /* SETTING: it leaves a variable alone that has a value. */
    enum code_trait trait; /* TRAIT */
};

struct source {
    VEC(struct event) events;
    const char *error; /* why Python would refuse the file */
};

enum source_role { SOURCE_IS_MAIN, SOURCE_IS_MODULE };

struct source source_read(const char *text, enum source_role role);
