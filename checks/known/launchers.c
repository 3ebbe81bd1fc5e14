/* Launchers and servers whose options say how many GPUs the job takes. */
#include "known/programs.h"

static const struct launcher launchers[] = {
    /* PyTorch, torch/distributed/run.py */
    {.names = "torchrun torch.distributed.run torch.distributed.launch",
     .model = LAUNCHER_TORCHRUN,
     .syntax = {.flags = "--standalone -m --module --no-python --run-path --use-env --virtual-local-rank",
                .others_take_a_value = true}},

    /* accelerate, commands/launch.py. It makes its settings for RTX 40 cards below driver 550.40.07. */
    {.names = "accelerate accelerate.commands.accelerate_cli",
     .verb = "launch",
     .aliases = "accelerate-launch accelerate.commands.launch",
     .model = LAUNCHER_ACCELERATE,
     .syntax = {.flags = "-q --quiet --cpu --multi-gpu --tpu --ipex --use-xpu --enable-cpu-affinity "
                         "--dynamo-use-fullgraph --dynamo-use-dynamic --dynamo-use-regional-compilation "
                         "--use-deepspeed --use-fsdp --use-parallelism-config --use-megatron-lm "
                         "--same-network -m --module --no-python --tpu-cluster --no-tpu-cluster "
                         "--tpu-use-sudo --downcast-bf16 --fp8-use-autocast-during-eval --debug",
                .others_take_a_value = true},
     .settings = {{"NCCL_P2P_DISABLE", "1", .gpu_name = "RTX 40", .below_driver = "550.40.07"},
                  {"NCCL_IB_DISABLE", "1", .gpu_name = "RTX 40", .below_driver = "550.40.07"}}},

    /* DeepSpeed, launcher/runner.py */
    {.names = "deepspeed ds deepspeed.launcher.runner",
     .model = LAUNCHER_DEEPSPEED,
     .syntax = {.flags = "--module --no-python --no-local-rank --no-ssh --no-ssh-check --force-multi "
                         "--save-pid --elastic-training --bind-cores-to-rank -q --quiet",
                .others_take_a_value = true}},

    /* Horovod, runner/launch.py */
    {.names = "horovodrun",
     .model = LAUNCHER_HOROVOD,
     .syntax = {.flags = "--verbose --gloo --mpi --disable-cache --autotune --timeline-mark-cycles --tcp",
                .with_value = "--np --num-proc -H --hosts --hostfile -p --ssh-port --start-timeout "
                              "--network-interface --output-filename --min-np --max-np "
                              "--host-discovery-script --mpi-args",
                .has_words_after_one_dash = true}},

    /* vLLM 0.36, config/parallel.py and request_memory in v1/worker/utils.py */
    {.names = "vllm vllm.entrypoints.cli.main",
     .verb = "serve",
     .aliases = "vllm.entrypoints.openai.api_server vllm.entrypoints.api_server",
     .model = LAUNCHER_SERVER,
     .server =
         {.tensor_size = "--tensor-parallel-size --tensor-parallel -tp",
          .pipeline_size = "--pipeline-parallel-size --pipeline-parallel -pp",
          .replicas = "--data-parallel-size -dp",
          .hiding_options =
              "--config --device --device-ids --distributed-executor-backend --nnodes -n "
              "--worker-use-ray --headless --data-parallel-size-local -dpl --data-parallel-address -dpa "
              "--data-parallel-backend -dpb --data-parallel-rank -dpn --data-parallel-start-rank -dpr",
          .usual_settings = "--nnodes=1 -n=1 --device=cuda --device=auto "
                            "--distributed-executor-backend=mp --distributed-executor-backend=uni",
          .may_turn_to_ray = true},
     .memory = {.name = "--gpu-memory-utilization",
                .package = "vllm",
                .first_release = "0.9.1",
                .file = "vllm/config/cache.py",
                .text = "enable_extensible_kv_cache"}},

    /* SGLang 1.0.1, srt/arg_groups/parallel_hook.py and _set_envs_and_config in srt/entrypoints/engine.py */
    {.names = "sglang",
     .verb = "serve",
     .aliases = "sglang.launch_server",
     .model = LAUNCHER_SERVER,
     .server = {.tensor_size = "--tp-size --tensor-parallel-size --tp",
                .pipeline_size = "--pp-size --pipeline-parallel-size --pp",
                .replicas = "--dp-size --data-parallel-size --dp",
                .sharing_options =
                    "--enable-dp-attention --dwdp-size --enable-prefill-cp "
                    "--enable-nsa-prefill-context-parallel --enable-dsa-prefill-context-parallel",
                .hiding_options = "--config --device --base-gpu-id --gpu-id-step --use-ray --nnodes --nnode",
                .usual_settings = "--nnodes=1 --nnode=1 --device=cuda --dwdp-size=1"},
     .settings = {{"NCCL_NVLS_ENABLE", "0", .enabling_options = "--enable-nccl-nvls --enable-symm-mem"},
                  {"NCCL_CUMEM_ENABLE", "0", .enabling_options = "--enable-symm-mem"}}},

    /* Ray, scripts/scripts.py and dashboard/modules/job/cli.py. A job's runtime_env may list packages. */
    {.names = "ray",
     .verb = "start job",
     .model = LAUNCHER_RAY,
     .installing_options = "--runtime-env --runtime-env-json"},
};

const struct launcher *launcher_named(const char *name, const char *first_argument)
{
    array_each (launcher, launchers) {
        bool has_verb = !launcher->verb || is_listed(first_argument, launcher->verb);
        if (is_listed(name, launcher->aliases) || (is_listed(name, launcher->names) && has_verb))
            return launcher;
    }
    return NULL;
}
