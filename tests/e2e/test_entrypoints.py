"""The shapes of public projects' entrypoints, written anew. Each is really run, healthy and broken."""

from collections import namedtuple

import pytest

from support.commands import ENTRY, add_script, add_tools, add_two_runtimes
from support.image import TRAIN

# {dir} is where the job finds its CUDA runtime. BLOCKS says when the broken image is stopped.
Shape = namedtuple("Shape", "script blocks arguments files", defaults=((TRAIN,), {}))

SHAPES = {
    "NVIDIA's images: banners and sourced parts": Shape(
        r"""
        shopt -s nullglob extglob
        here="$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")"
        declare -a parts=( "${here}/parts.d"/*@(.txt|.sh) )
        shopt -u nullglob extglob
        rule() { local -r mark="$1" width="$2"; local i; for ((i=1; i<=width; i++)); do echo -n "$mark"; done; echo; }
        for part in "${parts[@]}"; do
          case "${part}" in *.txt) cat "${part}";; *.sh) source "${part}";; esac
        done
        if [[ $# -eq 0 ]]; then exec /bin/bash; else exec "$@"; fi""",
        "always",
        files={
            "/app/parts.d/10-title.sh": 'title="CUDA ${VERSION:-}"; rule = $((${#title} + 6))',
            "/app/parts.d/20-licence.txt": "It's (not) shell.",
            "/app/parts.d/50-driver.sh": "found=$(ldconfig -p | grep libcuda.so.1)\n"
            'if [[ -z "${found}" ]]; then echo "no driver"; export NVIDIA_CPU_ONLY=1; fi',
            "/app/parts.d/60-paths.sh": "export LD_LIBRARY_PATH={dir}",
        },
    ),
    "AWS's PyTorch training: a probe, a child script, then eval": Shape(
        """
        export LD_LIBRARY_PATH={dir}
        has_gpu=$(/app/helper)
        if [ "$has_gpu" = True ]; then bash /app/compat.sh; fi
        if [[ "$1" = train ]]; then gcc -shared -o /host.so host.c; LD_PRELOAD=/host.so train; else eval "$@"; fi""",
        "with a pin",
        files={"/app/compat.sh": "export LD_LIBRARY_PATH=/opt/compat"},
    ),
    "AWS's inference: compat libraries for an old driver": Shape(
        r"""
        export LD_LIBRARY_PATH={dir}
        older() { [ "$1" = "$(printf '%s\n' "$1" "$2" | sort -V | head -n1)" ]; }
        driver=$(cat /proc/driver/nvidia/version 2>/dev/null || true)
        if older "$driver" 550; then export LD_LIBRARY_PATH=/opt/compat:$LD_LIBRARY_PATH; fi
        exec "$@" """,
        "always",
    ),
    "Text Generation Inference: ldconfig first": Shape(
        "export LD_LIBRARY_PATH={dir}\nldconfig 2>/dev/null || echo 'no cache'\nexec /app/train $@", "never", ()
    ),
    "llama.cpp: the first argument chooses the program": Shape(
        """
        set -e
        export LD_LIBRARY_PATH={dir}; cd /app
        tool="$1"; shift
        if [[ "$tool" == '--convert' || "$tool" == '-c' ]]; then exec python3 convert.py "$@"
        elif [[ "$tool" == '--server' || "$tool" == '-s' ]]; then exec ./train "$@"
        else echo "no such tool: $tool"; fi""",
        "always",
        ("--server", "-m", "model"),
    ),
    "Docker's official images: options imply the program, and main() runs unless sourced": Shape(
        """
        set -Eeo pipefail
        from_env() { local name="$1" value="${2:-}"; [ "${!name:-}" ] && value="${!name}"; export "$name"="$value"; }
        main() {
          if [ "${1:0:1}" = - ]; then set -- /app/train "$@"; fi
          from_env LD_LIBRARY_PATH {dir}
          exec "$@"
        }
        if [ "${BASH_SOURCE[0]}" = "$0" ]; then main "$@"; fi""",
        "always",
        ("--port", "80"),
    ),
    "Jupyter's stacks: hooks that are sourced or run": Shape(
        """
        for hook in /app/hooks/*; do
          case "$hook" in
            *.sh) source "$hook"; [ $? -ne 0 ] && echo "$hook failed";;
            *) if [ -x "$hook" ]; then "$hook"; else echo "ignoring $hook"; fi;;
          esac
        done
        if [ $# -eq 0 ]; then command=(bash); else command=("$@"); fi
        exec "${command[@]}" """,
        "always",
        files={"/app/hooks/10-paths.sh": "export LD_LIBRARY_PATH={dir}", "/app/hooks/README": "text"},
    ),
    "Megatron-LM: arrays of arguments and a log": Shape(
        """
        export LD_LIBRARY_PATH={dir} CUDA_DEVICE_MAX_CONNECTIONS=1
        GPUS=8; NODES=${NODES:-1}; WORLD=$(($GPUS*$NODES))
        MODEL=(
            --layers 96  # as in the paper
            --world $WORLD
        )
        mkdir -p /tmp/logs
        /app/train ${MODEL[@]} --name "run-$(date +%s)" 2>&1 | tee /tmp/logs/out
        exit "${PIPESTATUS[0]}" """,
        "always",
        (),
    ),
    "SageMaker's vLLM: variables become options": Shape(
        """
        export LD_LIBRARY_PATH={dir}
        options=(--port 8080)
        while IFS='=' read -r key value; do
            options+=("--$(echo "${key#SM_}" | tr _ -)" "$value")
        done < <(env | grep ^SM_)
        exec /app/train "${options[@]}" """,
        "always",
        (),
    ),
    "RunPod's templates: services, a background job, and sleep": Shape(
        """
        set -e
        start_ssh() { if [[ $PUBLIC_KEY ]]; then ssh-keygen -A; service ssh start; fi; }
        save_variables() { env | grep ^RUNPOD_ >>/tmp/variables || true; }
        start_ssh; save_variables
        LD_LIBRARY_PATH={dir} nohup /app/train &
        wait $!
        sleep 0""",
        "always",
        (),
    ),
    "Compose projects: a .env file, and a wait for the database": Shape(
        """
        set -a; [ -f /app/.env ] && . /app/.env; set +a
        tries=0
        while ! grep -q . /app/.env; do tries=$((tries + 1)); [ $tries -ge 30 ] && exit 1; sleep 1; done
        exec "$@" """,
        "always",
        files={"/app/.env": "# paths\nLD_LIBRARY_PATH={dir}\nDB='db:5432'"},
    ),
    "faster-whisper: Python prints the library path": Shape(
        'export LD_LIBRARY_PATH=`/app/where`\nexec "$@"', "never", files={"/app/where": "#!/bin/sh\necho {dir}"}
    ),
    "Training scripts: a loop over the options": Shape(
        """
        set -euo pipefail
        rest=()
        while [[ $# -gt 0 ]]; do
          case $1 in --libs=*) libs="${1#*=}"; shift;; --debug) set -x; shift;; *) rest+=("$1"); shift;; esac
        done
        cd "$(dirname "$0")/.."
        LD_LIBRARY_PATH="${libs:?}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$(pwd)app/train" "${rest[@]}" """,
        "always",
        ("--epochs", "3", "--libs={dir}"),
    ),
}


def install(image, shape, directory):
    add_script(image, shape.script.replace("{dir}", directory))
    for path, text in shape.files.items():
        image.write(path, text.replace("{dir}", directory) + "\n", 0o755 if text.startswith("#!") else 0o644)
    return [ENTRY, *(word.replace("{dir}", directory) for word in shape.arguments)]


@pytest.mark.parametrize("name", SHAPES)
def test_no_false_block_and_no_silent_pass(image, name):
    shape = SHAPES[name]
    add_two_runtimes(image)
    add_tools(
        image, "cat", "dirname", "readlink", "grep", "sort", "head", "mkdir", "date", "tee", "tr", "nohup", "sleep"
    )
    image.program(inside="/app/helper")

    job = install(image, shape, "/opt/good")
    image.really_runs(*job)
    healthy = image.judge("image", "--set", "cuda=12.4", job=job)
    assert healthy.code == 0 and bool(healthy.ids) == (shape.blocks == "never"), healthy

    job = install(image, shape, "/opt/bad")
    image.really_fails("file too short", *job)
    plain, pinned = image.judge("image", job=job), image.judge("image", "--set", "cuda=12.4", job=job)
    assert plain.ids and pinned.ids, plain
    assert (plain.code, pinned.code) == {"always": (81, 81), "with a pin": (0, 81), "never": (0, 0)}[shape.blocks], (
        plain
    )
