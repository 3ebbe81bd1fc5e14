/* The tests that each GPU takes alone: one worker for each GPU, and all of them at once. */
#pragma once

#include "gate/live_state.h"

/* Runs and judges them. Returns the GPUs that passed, with their workers still running. */
rank_vec test_each_gpu(struct live *live);
