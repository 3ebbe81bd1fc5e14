/* A part of the simulated cuDNN. It only carries the version, in the form that the real ones do. */
#include <cudnn_version.h>

const unsigned cudnn_graph_version = CUDNN_MAJOR << 16 | CUDNN_MINOR << 8 | CUDNN_PATCHLEVEL;
