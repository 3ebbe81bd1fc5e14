#pragma once

#define CUDAGATE_VERSION "1.1.0"
