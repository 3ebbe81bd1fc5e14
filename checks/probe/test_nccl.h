/* One rank of the NCCL test. The commands come in this order. */
#pragma once

void nccl_make_id(void);
void nccl_join(int rank, int ranks, const char *id_text);
/* Launches the first collective, in which NCCL 2.22 and later connect the ranks. */
void nccl_connect(void);
/* Checks the result of that collective, and runs and checks the others. */
void nccl_test_collectives(void);
void nccl_measure_bandwidth(void);
void nccl_leave(void);
