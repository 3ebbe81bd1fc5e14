#pragma once

#define CUDAGATE_VERSION "1.0.0"
