/* The records that the checker and a worker exchange on a SOCK_SEQPACKET pair: all that they share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { WIRE_DESCRIPTOR = 3, WIRE_NAME_SIZE = 64, WIRE_TEXT_SIZE = 4096 };

enum wire_kind {
    /* Commands. Each but the first is answered by one WIRE_DONE. */
    WIRE_FILE,         /* text: a library to open before the next command; the last one is its API */
    WIRE_START_DRIVER, /* value: whether to list the GPUs */
    WIRE_ATTACH,       /* index: the GPU's ordinal */
    WIRE_TEST_CUDA,
    WIRE_TEST_CUDNN,
    WIRE_TEST_CUBLAS,
    WIRE_NCCL_MAKE_ID,
    WIRE_NCCL_JOIN, /* index: rank; value: ranks; text: the id in hexadecimal */
    WIRE_NCCL_CONNECT,
    WIRE_NCCL_COLLECTIVES,
    WIRE_NCCL_BANDWIDTH,
    WIRE_NCCL_LEAVE,
    WIRE_READ_HEALTH,
    WIRE_RESOLVE, /* text: a host name, which a static binary cannot look up itself */

    /* Replies. */
    WIRE_CALLING,  /* name: the call about to be made, so that a hang or a crash has a name */
    WIRE_RETURNED, /* name, value: its status */
    WIRE_FACT,     /* name, value, text; index: the GPU that it is about */
    WIRE_DONE,     /* index: enum wire_ending; name: the call; value: its status; text: the detail */
};

enum wire_ending {
    WIRE_SUCCEEDED,
    WIRE_CALL_FAILED,
    WIRE_CUDA_CALL_FAILED, /* a call of the driver, within another library's test or not */
    WIRE_WRONG_RESULT,
    WIRE_UNSUPPORTED,
    WIRE_CANNOT_LOAD,
};

struct wire_record {
    uint32_t kind;
    int32_t index;
    int64_t value;
    char name[WIRE_NAME_SIZE];
    char text[WIRE_TEXT_SIZE];
};

/* Fills RECORD, cutting what is too long, and returns how many bytes to send. */
static inline size_t wire_encode(struct wire_record *record, enum wire_kind kind, int32_t index,
                                 int64_t value, const char *name, const char *text)
{
    size_t length = text ? strnlen(text, WIRE_TEXT_SIZE - 1) : 0;
    memset(record, 0, offsetof(struct wire_record, text));
    record->kind = kind;
    record->index = index;
    record->value = value;
    if (name)
        memcpy(record->name, name, strnlen(name, WIRE_NAME_SIZE - 1));
    if (text)
        memcpy(record->text, text, length);
    record->text[length] = '\0';
    return offsetof(struct wire_record, text) + length + 1;
}

/* Whether the SIZE bytes received into RECORD are a whole record. */
static inline bool wire_is_valid(const struct wire_record *record, size_t size)
{
    size_t header = offsetof(struct wire_record, text);
    return size > header && size <= sizeof *record && record->kind <= WIRE_DONE &&
           !record->name[WIRE_NAME_SIZE - 1] && !record->text[size - header - 1];
}
