/* One command to a worker, and the facts that its replies become. */
#pragma once

#include "base/text.h"
#include "probe/wire.h"

/* A connection that NCCL made between two ranks. */
struct nccl_connection {
    int sender;
    int receiver;
    const char *transport; /* such as P2P, SHM, NET/IB or NET/Socket */
    bool uses_gpudirect;
};

enum { MAX_LINE_LENGTH = 400 };

struct fact {
    const char *name;
    const char *text;
    int gpu;
    int64_t value;
};

struct step {
    /* The command. probe/wire.h says what INDEX, VALUE and TEXT mean for each. */
    enum wire_kind command;
    int index;
    int64_t value;
    const char *text;
    string_vec files;
    double stall_limit;          /* seconds; 0 for none */
    const char *other_component; /* of a driver's start: what takes part besides the host's driver, or NULL */

    /* What came of it. */
    enum outcome outcome;
    const char *call; /* the last that began */
    const char *detail;
    int64_t status;
    VEC(struct fact) facts;
    string_vec output; /* the last lines that the worker printed */
    size_t replies;
    bool was_short_of_time; /* It timed out, and part of the time had gone on the image. */

    /* What NCCL said at its INFO level. */
    VEC(struct nccl_connection) connections;
    string_vec plugin_lines; /* why a plugin did not load */

    double started;
    double last_reply;
    double ended;
    double seconds_loading; /* of its libraries */
};

typedef VEC(struct step *) step_vec;

/* Takes one reply of SIZE bytes, as received. */
void step_take_reply(struct step *step, const struct wire_record *record, size_t size);
/* Takes one line of the worker's output. */
void step_take_line(struct step *step, const char *line);

/* Whether the worker is reading a library, which on a cold disk can take any time. */
bool step_is_loading(const struct step *step);
double step_seconds(const struct step *step);

/* STEP may be NULL in all of these. */
bool step_succeeded(const struct step *step);
/* Whether it shows a fault, as opposed to success or to nothing at all. */
bool step_failed(const struct step *step);
const struct fact *step_fact(const struct step *step, const char *name, int gpu);
const char *step_text(const struct step *step, const char *name, int gpu);
int64_t step_number(const struct step *step, const char *name, int gpu, int64_t fallback);
