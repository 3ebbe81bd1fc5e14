/* The commands that need a context, or none of CUDA at all. Each reports, and none judges. */
#pragma once

#include <stdbool.h>

void test_cuda(void);
void test_cudnn(void);
void test_cublas(void);

void nccl_make_id(void);
void nccl_join(int rank, int ranks, const char *id_text);
void nccl_test_collectives(void);
void nccl_measure_bandwidth(void);
void nccl_leave(void);

void read_health(void);
void resolve_host(const char *name);
