/* The commands that need a context, or none of CUDA at all. Each reports, and none judges. */
#pragma once

#include <stdbool.h>

void test_cuda(void);
void test_cudnn(void);
void test_cublas(void);

void read_health(void);
void resolve_host(const char *name);
