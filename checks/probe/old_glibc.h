/* Included before every file of the probe. It asks for the oldest version of each call that glibc has
 * since given a new one, so that the probe runs on glibc 2.17. scripts/check-glibc proves the result. */
#pragma once

#ifdef __aarch64__
#define OLDEST_GLIBC "GLIBC_2.17"
#else
#define OLDEST_GLIBC "GLIBC_2.2.5"
#endif

__asm__(".symver dlopen, dlopen@" OLDEST_GLIBC);
__asm__(".symver dlsym, dlsym@" OLDEST_GLIBC);
__asm__(".symver dlerror, dlerror@" OLDEST_GLIBC);
