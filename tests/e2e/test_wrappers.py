"""Wrappers, login shells and environment managers. Where the real program is at hand, it is the oracle."""

import subprocess
import sys

import pytest

from support.commands import add_reporter, add_script, add_tools, assert_read_as_run, reading
from support.image import GATE, TRAIN


@pytest.fixture
def app(image):
    add_reporter(image, TRAIN)
    add_tools(image, "bash")
    image.env |= {"HOME": "/home/me", "LD_LIBRARY_PATH": "/given"}
    return image


def stand_in(image, *names):
    """The gate knows these by their names and options alone."""
    for name in names:
        image.link(f"/usr/bin/{name}", TRAIN)


@pytest.mark.parametrize(
    "wrapper",
    [
        "env -u LD_LIBRARY_PATH -C /app A=1",
        "env -i --chdir=/app LD_LIBRARY_PATH=/x",
        "env - A=1",
        "env -SLD_LIBRARY_PATH=/x",
        "nice -n 5",
        "nice -5",
        "nohup",
        "timeout -k 5 --signal TERM 60",
        "setsid -w",
        "ionice -c 3 -t",
        "chrt -o 0",
        "flock -w 5 /usr/bin/env",
        "prlimit --core=0",
        "setpriv --no-new-privs --",
        "nice env A=1 timeout 60 env LD_LIBRARY_PATH=/x",
        f"{GATE} --mode off --",
        f"{GATE} run --mode=off",
    ],
)
def test_real_wrappers(app, wrapper):
    add_tools(
        app,
        *{"nice", "nohup", "timeout", "setsid", "ionice", "chrt", "flock", "prlimit", "setpriv"} & {*wrapper.split()},
    )
    assert assert_read_as_run(app, *wrapper.split(), TRAIN, "-n", "env")["program"] == TRAIN


@pytest.mark.parametrize(
    ("wrapper", "library_path"),
    [
        ("tini -sg -p SIGTERM --", "/given"),
        ("dumb-init --rewrite 15:3", "/given"),
        ("gosu env", "/given"),
        ("numactl --cpunodebind 0 -m 0", "/given"),
        ("taskset -c 0-3", "/given"),
        ("stdbuf -oL -e 0", "/given"),
        ("xvfb-run -a -s env", "/given"),
        ("runuser -u env --", "/given"),
        ("su -p env -c", "/given"),
        ("mpirun -np 2 -x LD_LIBRARY_PATH=/x -x env --mca plm_rsh_agent sh", "/x"),
        ("mpiexec -genv LD_LIBRARY_PATH /x -ppn 2", "/x"),
        ("srun -N2 -J env --kill-on-bad-exit --export=ALL,LD_LIBRARY_PATH=/x", "/given"),
        ("env -u LD_LIBRARY_PATH srun --export=ALL,LD_LIBRARY_PATH=/x", "/x"),
        ("srun -K1 --export=LD_LIBRARY_PATH=/x", "/x"),
        ("mpirun -n4 --bynode --cpus-per-rank 4 --omca pml env", "/given"),
        ("srun -X --no-kill --propagate=MEMLOCK", "/given"),
        ("prterun --mapby node -npersocket 2 --display map --set-env LD_LIBRARY_PATH=/x", "/x"),
        ("mpirun -output-directory env -report-bindings -mca btl env", "/given"),
        ("srun --mem-per-gpu 8G --hint nomultithread -r 1 --whole --export=all", "/given"),
        ("ld.so --library-path /x", "/x"),
    ],
)
def test_an_options_value_is_not_the_job(app, wrapper, library_path):
    stand_in(app, *{wrapper.split()[0], "srun"} - {"env"})
    job = reading(app, *wrapper.split(), TRAIN)
    assert (job["program"], job["variables"]["LD_LIBRARY_PATH"], job["signs"]) == (TRAIN, library_path, "")


@pytest.mark.parametrize(
    ("wrapper", "strength", "reason"),
    [
        ("mpirun --novel value", "weak", "the option --novel of `mpirun` is not known"),
        ("mpirun -novel 2", "weak", "the option -novel of `mpirun` is not known"),
        ("mpirun -np 1 /app/train :", "strong", "several programs"),
        ("mpirun --prepend-env LD_LIBRARY_PATH[:] /x", "strong", "LD_LIBRARY_PATH is computed"),
        ("mpirun -x LD_LIBRARY_PATH=/a --prepend-env LD_LIBRARY_PATH[:] /x", "strong", "LD_LIBRARY_PATH is computed"),
        ("srun -n 1 /app/train : -n 2", "strong", "several programs"),
        ("srun --container-image=a", "strong", "LD_LIBRARY_PATH is computed"),
        ("srun --export=NONE", "strong", "LD_LIBRARY_PATH is computed"),
        ("sudo -E -u me", "strong", "LD_LIBRARY_PATH is computed"),
        ("su me -c", "strong", "LD_LIBRARY_PATH is computed"),
        ("supervisord -c", "weak", "what `supervisord` starts is not followed"),
        ("s6-svscan", "weak", "what `s6-svscan` starts is not followed"),
    ],
)
def test_a_wrapper_that_cannot_be_seen_through_is_a_sign(app, wrapper, strength, reason):
    stand_in(app, wrapper.split()[0])
    job = reading(app, *wrapper.split(), TRAIN)
    assert job["signs"].startswith(strength) and not job["why_unknown"]
    assert reason in job[strength][0]


@pytest.mark.parametrize(
    ("command", "library_path", "signs"),
    [
        ("srun", None, "strong"),
        ("unset SLURM_EXPORT_ENV; srun", "/given", ""),
        ("srun --export=ALL", "/given", ""),
        ("SRUN_EXPORT_ENV=ALL srun", "/given", ""),
        ("SRUN_EXPORT_ENV=LD_LIBRARY_PATH=/x srun", "/x", ""),
    ],
)
def test_srun_exports_what_its_batch_job_did_unless_it_is_told_otherwise(app, command, library_path, signs):
    stand_in(app, "srun")
    app.env["SLURM_EXPORT_ENV"] = "NONE"
    job = reading(app, "sh", "-c", f"{command} {TRAIN}")
    assert (job["variables"].get("LD_LIBRARY_PATH"), job["signs"]) == (library_path, signs)


@pytest.mark.parametrize(
    ("start", "user"),
    [
        ("nice", None),
        ("gosu app", "app"),
        ("su-exec 1000:100", "1000:100"),
        ("setpriv --reuid=1000 --regid 100 --init-groups", "1000:100"),
        ("runuser -u app --", "app"),
        ("su - app -c", "app"),
        ("sudo", "root"),
        ("s6-setuidgid app", "app"),
        ("chpst -u app", "app"),
        ('gosu "$(hostname)"', "?"),
        (f'[ "$(hostname)" ] && exec gosu app {TRAIN};', "?"),
    ],
)
def test_the_jobs_user(app, start, user):
    stand_in(app, "nice", "gosu", "su-exec", "setpriv", "runuser", "su", "sudo", "hostname", "s6-setuidgid", "chpst")
    job = reading(app, "sh", "-c", f"{start} {TRAIN}")
    assert (job["program"], job["user"]) == (TRAIN, user)


def test_gosu_gives_the_users_home(app):
    stand_in(app, "gosu")
    app.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n")
    assert reading(app, "gosu", "user:user", TRAIN)["variables"]["HOME"] == "/home/user"


@pytest.mark.parametrize(
    "shell",
    ["bash -c", "bash -lc", "bash --login -c", "bash --noprofile -lc", "bash -ic", "sh -lc", "bash -euo pipefail -c"],
)
@pytest.mark.parametrize("variables", [{}, {"BASH_ENV": "/etc/extra"}])
def test_the_files_that_a_shell_reads_first(app, shell, variables):
    app.env |= variables
    for file in (
        "/etc/profile.d/a.sh",
        "/etc/extra",
        "/home/me/.profile",
        "/home/me/.bash_profile",
        "/home/me/.bashrc",
    ):
        app.write(file, f"LD_LIBRARY_PATH={file}:$LD_LIBRARY_PATH\n")
    app.write("/etc/profile", 'for f in /etc/profile.d/*.sh; do [ -r "$f" ] && . "$f"; done\n. ~/.inner\n')
    app.write("/home/me/.inner", "case $- in *i*) ;; *) return;; esac\nLD_LIBRARY_PATH=/interactive\n")
    assert_read_as_run(app, *shell.split(), TRAIN)


# Python's environments. The reporter stands in for the interpreter.


def environment(image, prefix, activation=""):
    add_reporter(image, f"{prefix}/bin/python")
    image.write(f"{prefix}/conda-meta/history", "")
    image.write(f"{prefix}/etc/conda/activate.d/job.sh", activation)


@pytest.mark.parametrize(
    "maker", [["venv", "--without-pip"], ["uv", "venv", "-q", "--no-project", "-p", sys.executable]]
)
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_real_activate_of_a_venv(app, scratch, maker, shell):
    venv = scratch / "venv"
    subprocess.run([sys.executable, "-m", *maker, venv], check=True)
    app.write(f"{venv}/bin/activate", (venv / "bin/activate").read_text() + "\nexport LD_LIBRARY_PATH=/appended\n")
    add_reporter(app, f"{venv}/bin/python")
    add_tools(app, "basename", "dirname", "uname", "realpath")

    job = assert_read_as_run(app, shell, "-c", f"cd {scratch} && . venv/bin/activate && python train.py")
    assert (job["program"], job["runs"]) == (f"{venv}/bin/python", f"{scratch}/train.py")


@pytest.fixture
def conda(app):
    environment(app, "/opt/conda")
    environment(app, "/opt/conda/envs/job", 'export LD_LIBRARY_PATH="$CONDA_PREFIX/lib"')
    for file in ("bin/conda", "bin/activate", "etc/profile.d/conda.sh"):
        app.write(f"/opt/conda/{file}", "#!/opt/conda/bin/python\n", 0o755)
    app.env["PATH"] = "/opt/conda/bin:/usr/bin"
    return app


@pytest.mark.parametrize(
    "start",
    [
        '. /opt/conda/etc/profile.d/conda.sh; D=job; conda activate "$D";',
        'source "$(conda info --base)/etc/profile.d/conda.sh" && conda activate /opt/conda/envs/job &&',
        'eval "$(conda shell.bash hook)"; conda activate job;',
        'eval "$(conda shell.posix activate job)";',
        "source activate job;",
        "conda run --no-capture-output -n job",
    ],
)
def test_conda_activation(conda, start):
    job = reading(conda, "bash", "-c", f"{start} python train.py")
    assert (job["program"], job["signs"]) == ("/opt/conda/envs/job/bin/python", "")
    assert job["variables"]["LD_LIBRARY_PATH"] == "/opt/conda/envs/job/lib"


@pytest.mark.parametrize(
    ("condarc", "python"),
    [
        ("channels: [conda-forge]\n", "/opt/conda/bin/python"),
        ("# auto_activate_base: false\n", "/opt/conda/bin/python"),
        ("auto_activate: true  # was false\n", "/opt/conda/bin/python"),
        ("auto_activate_base: False\n", "/usr/bin/python"),
        ("auto_activate: no\n", "/usr/bin/python"),
    ],
)
def test_condas_hook_activates_base_unless_condarc_says_no(conda, condarc, python):
    add_reporter(conda, "/usr/bin/python")
    conda.write("/opt/conda/.condarc", condarc)
    conda.env["PATH"] = "/usr/bin"

    job = reading(conda, "bash", "-c", 'eval "$(/opt/conda/bin/conda shell.bash hook)"; python a.py')
    assert job["program"] == python


def test_conda_activate_fails_without_its_shell_function(conda):
    assert reading(conda, "bash", "-c", "conda activate job; python a.py")["program"] == "/opt/conda/bin/python"


def test_the_variables_of_a_conda_environment(conda):
    conda.write("/opt/conda/conda-meta/state", '{"env_vars": {"NCCL_DEBUG": "INFO"}}')
    assert reading(conda, "conda", "run", "python")["variables"]["NCCL_DEBUG"] == "INFO"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("conda run -n none python", "none is not found"),
        ("conda install -y x; python a.py", "may install libraries"),
    ],
)
def test_conda_that_may_cure_anything(conda, command, reason):
    assert reason in reading(conda, "bash", "-c", command)["strong"][0]


@pytest.fixture
def project(app):
    stand_in(app, "uv", "pixi", "poetry")
    for prefix in ("/usr", "/work/.venv", "/work/.pixi/envs/default", "/work/.pixi/envs/cuda"):
        environment(app, prefix)
    app.write("/work/pyproject.toml", "[project]\n")
    app.write(
        "/work/pixi.toml",
        '[workspace]\ndescription = "activation"\n[tasks]\nfit = "python fit.py"\nall = { depends-on = ["fit"] }\n',
    )
    app.write("/work/inline.py", "# /// script\n# dependencies = []\n# ///\n")
    return app


@pytest.mark.parametrize(
    ("command", "prefix", "signs"),
    [
        ("uv run --no-sync train.py", "/work/.venv", ""),
        ("UV_NO_SYNC=1 uv run -m train", "/work/.venv", ""),
        ("cd /; uv --directory /work run --no-sync python train.py", "/work/.venv", ""),
        ("cd /; uv run python train.py", "/usr", ""),
        ("uv run --frozen python train.py", "/work/.venv", "sync"),
        ("uv run --no-sync --with torch==2.2.2 train.py", "/work/.venv", "strong"),
        ("uv run --no-sync inline.py", "/work/.venv", "strong"),
        ("UV_PROJECT_ENVIRONMENT=/new uv run train.py", "/usr", "strong"),
        ("uv sync; .venv/bin/python train.py", "/work/.venv", "strong"),
        ("pixi run --as-is -e cuda python train.py", "/work/.pixi/envs/cuda", "weak"),
        ("pixi run fit", None, "weak sync"),
        ("poetry run python train.py", "/work/.venv", "sync"),
        ("VENV=/work/.venv; $VENV/bin/python train.py", "/work/.venv", ""),
        ("python fetch.py; .venv/bin/python train.py", "/work/.venv", ""),
        ("python -m pip install x; python train.py", "/usr", "strong"),
        ("python -m pip list; python -V; python train.py", "/usr", ""),
    ],
)
def test_the_interpreter_of_a_project(project, command, prefix, signs):
    job = reading(project, "sh", "-c", f"cd /work; {command}")
    assert (job["program"], job["signs"]) == (prefix and f"{prefix}/bin/python", signs)


def test_python_may_get_its_code_as_a_here_document(project):
    assert reading(project, "sh", "-c", "python - <<EOF\nimport torch\nEOF")["runs"] == "import torch\n"


def test_poetry_may_run_the_command_in_another_directory(project):
    job = reading(project, "poetry", "-C", "/work", "run", "python", "train.py")
    assert job["program"] == "/work/.venv/bin/python"
    assert job["runs"] is None


def test_a_script_in_the_place_of_python_is_followed(project):
    add_script(project, 'exec /work/.venv/bin/python "$@"', "/usr/bin/python3")
    assert reading(project, "python3", "train.py")["program"] == "/work/.venv/bin/python"
