"""What a start script's confidence means for the verdict, and what the gate says about a script."""

import pytest

from support.commands import ENTRY, add_script, add_tools, add_two_runtimes, reading, sides
from support.image import GATE, TRAIN

PIN = ("--set", "cuda=12.4")
JOB = (ENTRY, TRAIN)
LIMITS = "ulimit -d 131072; ulimit -t 5"


@pytest.fixture
def app(image):
    add_two_runtimes(image)
    add_tools(image, "bash", "cat", "cp", "ln", "mkdir", "hostname", "chmod", "sleep")
    image.program(inside="/app/helper")
    return image


def behind(image, lines, *options):
    add_script(image, f'{lines}\nexec "$@"')
    return image.judge("image", *options, job=JOB)


@pytest.mark.parametrize(
    "lines",
    [
        "export LD_LIBRARY_PATH={dir}",
        'mkdir -p /tmp/a && echo "$(hostname)" >/tmp/a/log\nexport LD_LIBRARY_PATH={dir}',
        'set -- "$@" --host "$(hostname)"\nexport LD_LIBRARY_PATH={dir}',
        'if [ "$(hostname)" = a ]; then echo a; export ROLE=1; else echo b; fi\nexport LD_LIBRARY_PATH={dir}',
        '[ -n "$(hostname)" ] || exit 1\nexport LD_LIBRARY_PATH={dir}',
        'until [ -n "$(hostname)" ]; do n=$((n + 1)); sleep 1; done\nexport LD_LIBRARY_PATH={dir}',
        'f() { local d=$1; export LD_LIBRARY_PATH="$d"; }\nf {dir}\n(export LD_LIBRARY_PATH=/x)',
        'paths=(/none {dir})\nIFS=:\nexport LD_LIBRARY_PATH="${paths[*]}"',
    ],
)
def test_a_certain_reading_blocks_with_no_manifest(app, lines):
    behind(app, lines.replace("{dir}", "/opt/good"), *PIN).exits(0)
    app.really_runs(*JOB)

    behind(app, lines.replace("{dir}", "/opt/bad")).exits(81, "library-invalid")
    app.really_fails("file too short", *JOB)


def test_after_another_program_only_a_pin_blocks(app):
    lines = "export LD_LIBRARY_PATH=/opt/bad\n/app/helper"
    behind(app, lines).exits(0, "library-invalid").says("entry.sh:3: `helper` runs before the job")
    behind(app, lines, *PIN).exits(81, "library-invalid")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("export LD_LIBRARY_PATH=$(/app/helper):$LD_LIBRARY_PATH", "LD_LIBRARY_PATH is not known"),
        ("read -r LD_LIBRARY_PATH </app/helper", "LD_LIBRARY_PATH is not known"),
        ('eval "$(/app/helper)"', "`eval` runs text that is computed"),
        ("export $(/app/helper)", "the variables that `export` is given are computed"),
        (". /etc/missing.sh", "/etc/missing.sh cannot be read"),
        ("echo A=1 >/app/env.sh; . /app/env.sh", "/app/env.sh is written at"),
        ("ln -sf /opt/good/libcudart.so.12 /opt/bad/", "`ln` may change the libraries"),
        ("cp /opt/good/* /opt/bad/", "`cp` may change the libraries"),
        ("cat /opt/good/* >/opt/bad/libcudart.so.12", "it writes /opt/bad/libcudart.so.12"),
        ("ldconfig", "`ldconfig` may change the libraries"),
        ("(pip install torch) | cat", "`pip` may change the libraries"),
        ("echo ldconfig | sh", "`sh` reads its commands from standard input"),
        ('"$(/app/helper)" setup', "the program to run is computed"),
        (': "${MODEL:?}"', "the script would end here"),
        ("f() { export A=2; }; A=1 f", "A is declared while it is assigned for one command"),
        ("shopt -s dotglob", "the shell option `dotglob` is not followed"),
    ],
)
def test_an_unclear_reading_warns_whatever_is_pinned(app, line, reason):
    app.write("/app/env.sh", "")
    result = behind(app, f"export LD_LIBRARY_PATH=/opt/bad\n{line}", *PIN)

    assert result.code == 0, result
    result.says(f"entry.sh:3: {reason}", 'exec cudagate -- "$@"')


def test_an_unclear_script_is_told_of_even_if_nothing_is_wrong(app):
    behind(app, "export LD_LIBRARY_PATH=/opt/good\nldconfig").exits(0, "command-unclear")


def test_with_the_gate_last_any_script_is_certain(app):
    add_script(app, f'export LD_LIBRARY_PATH=$(cat /proc/self/comm):/opt/bad\nexec {GATE} image -- "$@"')
    app.run(*JOB).exits(81, "library-invalid")


def test_a_fault_blocks_only_if_it_is_on_every_side(app):
    lines = 'if [ "$(hostname)" = a ]; then d=/opt/bad; else d=%s; fi\nexport LD_LIBRARY_PATH=$d'
    behind(app, lines % "/opt/good", *PIN).exits(0, "library-invalid").says("entry.sh:2", "cannot be decided")
    behind(app, lines % "/none:/opt/bad").exits(81, "library-invalid")


def test_more_sides_than_are_judged_are_unclear(app):
    lines = [f'[ "$(hostname)" = {n} ] && LD_LIBRARY_PATH=/{n}:$LD_LIBRARY_PATH' for n in range(3)]
    result = behind(app, "\n".join(["export LD_LIBRARY_PATH=/opt/bad", *lines]), *PIN)
    assert result.says("more than 4 ways").code == 0


def test_branches_that_change_nothing_that_matters_are_one_side(app):
    lines = [f'[ "$(hostname)" = {n} ] && export OPTION{n}=1' for n in range(40)]
    behind(app, "\n".join(["export LD_LIBRARY_PATH=/opt/bad", *lines])).exits(81, "library-invalid")


def test_a_missing_driver_blocks_behind_any_script(app):
    add_script(app, 'export LD_LIBRARY_PATH=/opt/good\neval "$(/app/helper)"\nexec "$@"')
    assert app.judge("check", job=JOB).code == 90


def test_the_finding_and_its_fix_name_the_line(app):
    app.write("/app/env.sh", "\n\nexport LD_LIBRARY_PATH=/opt/bad:/opt/good\n")
    finding = behind(app, ". /app/env.sh").exits(81, "library-invalid").finding("library-invalid")

    assert "LD_LIBRARY_PATH is set at /app/env.sh:3" in finding["evidence"]
    assert "change /app/env.sh:3" in finding["fix"]


def test_verbose_shows_each_step_and_no_secret(app):
    lines = "export TOKEN=hunter2 LD_LIBRARY_PATH=/opt/good\ncd /app\n./helper --key hunter2\n'A=hunter2 b'"
    steps = behind(app, lines, "--verbose").exits(0).stderr

    for step in (":2: sets LD_LIBRARY_PATH=/opt/good", ":3: changes to the directory /app", ":4: runs /app/helper"):
        assert f"{ENTRY}{step}" in steps
    assert "the job is /app/train, in /app; the reading is likely" in steps
    assert "hunter2" not in steps


@pytest.mark.parametrize(
    ("command", "cause"), [("train --token hunter2", "as one string"), ("TOKEN=hunter2", "put `env` before it")]
)
@pytest.mark.parametrize("mode", ["enforce", "warn"])
def test_a_command_in_one_string_is_not_echoed(app, command, cause, mode):
    result = app.gate("--mode", mode, "--", command).exits(127, "command-not-found").says(cause)
    assert "hunter2" not in result.stderr


def test_a_program_whose_elf_interpreter_is_missing(app):
    app.program(flags=["-Wl,--dynamic-linker=/lib/ld-none.so"])
    app.judge("image").exits(127, "command-not-found").says("/lib/ld-none.so")


@pytest.mark.parametrize(
    ("text", "job"),
    [
        ("/app/helper; /app/train; echo done", TRAIN),
        ("/app/helper && /app/train 2>&1 | cat", TRAIN),
        ("(cd /app && ./train) & wait", TRAIN),
        ("/app/train & exec sleep 100", TRAIN),
        ("/app/train; sshd", TRAIN),
        ("while true; do /app/train; sleep 1; done", TRAIN),
        ("until /app/train; do sleep 1; done", TRAIN),
        ("/app/train; if /app/helper; then echo; fi", TRAIN),
        ("/app/train --name $(/app/helper)", TRAIN),
        ("chmod +x /app/plain.sh; /app/plain.sh", TRAIN),
        ("echo /app/train", None),
    ],
)
def test_which_program_is_the_job(app, text, job):
    app.program(inside="/usr/bin/sshd")
    app.write("/app/plain.sh", "#!/bin/sh\n/app/train\n")
    assert reading(app, "sh", "-c", text)["program"] == job


def test_the_given_arguments_are_the_job_whatever_follows(app):
    add_script(app, '"$@"\n/app/helper')
    side = reading(app, *JOB)
    assert (side["program"], side["confidence"]) == (TRAIN, "certain")


def test_a_fallback_is_a_side(app):
    assert [side["program"] for side in sides(app, "sh", "-c", "/app/train || /app/helper")] == [TRAIN, "/app/helper"]


def test_a_helper_before_a_prompt_is_only_likely_the_job(app):
    add_script(app, '/app/helper\nexec "$@"')
    assert reading(app, ENTRY, "bash")["confidence"] == "likely"


@pytest.mark.parametrize("text", ["[[ -d /app ]]", "a=(1 2)", "source /app/env.sh", "echo ${PATH:1}", "true &>/tmp/x"])
def test_bash_syntax_under_another_shell_is_unclear(app, text):
    app.write("/app/env.sh", "")
    assert reading(app, "bash", "-c", f"{text}\n{TRAIN}")["confidence"] == "certain"
    assert "needs bash" in reading(app, "sh", "-c", f"{text}\n{TRAIN}")["doubt"]


def test_a_script_with_windows_line_endings_is_read_as_the_shell_reads_it(app):
    app.write(ENTRY, "export LD_LIBRARY_PATH=/opt/good\r\n/app/train\r\n")
    app.really_fails("not found", "sh", ENTRY)
    app.judge("image", job=("sh", ENTRY)).says("Windows line endings")


GROWTH = {
    "calls itself": ('"$0" ' + '"$@" ' * 30, "MiB"),
    "execs itself": ('exec "$0" "$@"', "more than 24 deep"),
    "sources itself": ('. "$0"', "more than 200 deep"),
    "recursive function": ("f() { f; f; }; f", "more than 200 deep"),
    "doubles a value": ("x=a\n" + "x=$x$x\n" * 60, "MiB"),
    "doubles its arguments": ('set -- "$@" "$@"\n' * 60, "following the command takes more than"),
    "nested loops": ("for a in 1 2 3 4 5 6 7 8; do " * 12 + ":" + "; done" * 12, "following the command takes more"),
    "nested words": ("echo " + "$(" * 20000, "nested too deeply"),
    "long chain": ("true && " * 20000 + "true", "more than 200 deep"),
    "too long": ("# comment\n" * 30000, "longer than 256 KiB"),
    "wide pattern": ("echo /loop" + "/*" * 30, "following the command takes more than"),
}


def within_limits(image, *job):
    return image.run("sh", "-c", f'{LIMITS}; exec "$@"', "sh", GATE, "image", "--format", "json", *PIN, "--", *job)


@pytest.mark.static
@pytest.mark.parametrize("name", GROWTH)
def test_past_a_limit_the_answer_is_unclear(app, name):
    text, reason = GROWTH[name]
    for link in "abcd":
        app.link(f"/loop/{link}", ".")
    add_script(app, f'{text}\nexec "$@"')

    result = within_limits(app, *JOB).says(reason)
    assert result.code == 0 and "command-unclear" in result.ids, result


@pytest.mark.static
def test_env_with_ten_thousand_assignments(app):
    assignments = " ".join(f"V{n}=1" for n in range(10000))
    add_script(app, f"{LIMITS}; exec {GATE} image -- env {assignments} LD_LIBRARY_PATH=/opt/bad {TRAIN}")
    app.run(ENTRY).exits(81, "library-invalid")


def test_init_pins_what_the_command_loads(app):
    add_script(app, 'export LD_LIBRARY_PATH=/opt/good\nexec "$@"')
    result = app.gate("init", "--", *JOB).exits(0)
    assert "cuda: '12.4'" in result.stdout and result.stderr == ""

    app.really_runs("sh", "-c", f"{GATE} init -- {ENTRY} {TRAIN} >/etc/cudagate.yaml")
    assert app.judge("image", job=JOB).exits(0).status("versions") == "passed"


@pytest.mark.parametrize(
    ("job", "remark"),
    [
        ((), "no command was given"),
        (("/app/helper",), "nothing is pinned"),
        (("sh", "-c", "ldconfig; LD_LIBRARY_PATH=/opt/good /app/train"), "`ldconfig` may change"),
        (("sh", "-c", "export LD_LIBRARY_PATH=/opt/good; [ $(hostname) ] && cd /app; /app/train"), "one side only"),
        (("env", "LD_LIBRARY_PATH=/opt/good", "/app/helper"), "links none of these"),
    ],
)
def test_init_says_what_it_could_not_tell(app, job, remark):
    result = app.gate("init", *(("--", *job) if job else ()))
    assert result.code == 0 and remark in result.stderr and remark in result.stdout, result

    app.manifest(result.stdout)
    assert "manifest-invalid" not in app.judge("image").ids
