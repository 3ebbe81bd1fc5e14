"""Which program of a start script is the job, and which of its lines are signs of a cure."""

import pytest

from support.commands import ENTRY, add_script, add_tools, add_two_runtimes, reading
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
        "export LD_LIBRARY_PATH={dir}\n/app/helper",
        '/app/helper && export LD_LIBRARY_PATH={dir} && exec "$@"\nexit 1',
        'export LD_LIBRARY_PATH={dir}\ntrap "echo failed" ERR\n/app/helper',
        "export LD_LIBRARY_PATH={dir}\ntrap 'exec sleep 1' ERR\nhostname",
        "export LD_LIBRARY_PATH={dir}\ntrap 'status=$?; echo failed with $status' ERR\n/app/helper",
        "export LD_LIBRARY_PATH={dir}\ntrap 'LD_LIBRARY_PATH=/x' ERR; trap - ERR\n/app/helper",
        "export LD_LIBRARY_PATH={dir}\nif [ $DEBUG = 1 ]; then LD_LIBRARY_PATH=/x; fi",
        "set -eC; shopt -s inherit_errexit\nexport LD_LIBRARY_PATH={dir}",
        "export LD_LIBRARY_PATH={dir}\nln -sf /tmp /app/models\necho pip install libcudart.so.12",
        "if ! (return 0 2>/dev/null); then export LD_LIBRARY_PATH={dir}; fi",
        "d={dir}:/a:/b\nexport LD_LIBRARY_PATH=${d%%:*}\n[ ${d%:*} = {dir}:/a ] || exit 1",
        "export LD_LIBRARY_PATH={dir}\nexport LD_LIBRARY_PATH=/x >/none/log",
        "export LD_LIBRARY_PATH={dir}\ncat <<EOF\nexport LD_LIBRARY_PATH=/x\nEOF",
        "cat <<-EOF\n\texit 1\n\tEOF\nexport LD_LIBRARY_PATH={dir}",
        "export LD_LIBRARY_PATH={dir}\nsh <<EOF\necho pip install\nexport LD_LIBRARY_PATH=/x\nEOF",
        'export LD_LIBRARY_PATH={dir}\nfor s in /app/h*; do "$s"; done',
        "export LD_LIBRARY_PATH={dir}\nif $(hostname >/dev/null); then echo; fi",
        'export LD_LIBRARY_PATH={dir}\nf() { [ "$(hostname)" ] || return; local d=/x; }\nf',
        'export HOME={dir}\nexec env LD_LIBRARY_PATH=~ "$@"',
        "HOME={dir}; cd; export LD_LIBRARY_PATH=$PWD",
        "for ((n = 0; n < 3; n++)); do echo $n; done\nexport LD_LIBRARY_PATH={dir}",
        'paths=(/none {dir})\nIFS=:\nexport LD_LIBRARY_PATH="${paths[*]}"',
    ],
)
def test_a_fault_behind_a_script_blocks_with_no_manifest(app, lines):
    behind(app, lines.replace("{dir}", "/opt/good"), *PIN).exits(0)
    app.really_runs(*JOB)

    behind(app, lines.replace("{dir}", "/opt/bad")).exits(81, "library-invalid")
    app.really_fails("file too short", *JOB)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("export LD_LIBRARY_PATH=$(/app/helper):$LD_LIBRARY_PATH", "LD_LIBRARY_PATH is computed"),
        ("read -r LD_LIBRARY_PATH </app/helper", "LD_LIBRARY_PATH is computed"),
        ("/app/helper || LD_LIBRARY_PATH=/opt/good", "LD_LIBRARY_PATH is computed, or differs"),
        ("trap 'LD_LIBRARY_PATH=/opt/good' ERR; /app/helper", "LD_LIBRARY_PATH is computed, or differs"),
        ("trap 'LD_LIBRARY_PATH=/opt/good' DEBUG", "this use of `trap` is not followed"),
        ("(echo >/dev/tcp/localhost/1) || LD_LIBRARY_PATH=/opt/good", "LD_LIBRARY_PATH is computed"),
        ("echo >/app/log; [ $? = 0 ] || LD_LIBRARY_PATH=/opt/good", "LD_LIBRARY_PATH is computed"),
        ("echo /opt/good; LD_LIBRARY_PATH=$_", "LD_LIBRARY_PATH is computed"),
        ('eval "$(/app/helper)"', "`eval` runs text that is computed"),
        ("export $(/app/helper)", "the variables that `export` is given are computed"),
        (". /etc/missing.sh", "/etc/missing.sh cannot be read"),
        ("echo A=1 >/app/env.sh; . /app/env.sh", "/app/env.sh is written at"),
        ("sort -o /app/env.sh /etc/a; . /app/env.sh", "/app/env.sh is written at"),
        ("mv /app/env.sh /tmp/a; . /app/env.sh", "/app/env.sh is written at"),
        ("(pip install torch) | cat", "`pip` may install libraries"),
        ("$(/app/helper) install torch", "a program that is computed or new may install"),
        ("echo ldconfig | sh", "`sh` reads its commands from standard input"),
        ("sh </app/env.sh", "`sh` reads its commands from standard input"),
        ("run-parts /etc/start.d", "`run-parts` may install libraries"),
        ("cp /opt/a /app/train", "the script writes /app/train"),
        ("f() { export LD_LIBRARY_PATH=/b; }; LD_LIBRARY_PATH=/a f", "LD_LIBRARY_PATH is computed"),
        ("shopt -s dotglob", "the shell option `dotglob` is not followed"),
    ],
)
def test_a_strong_sign_excuses_a_fault_whatever_is_pinned(app, line, reason):
    app.write("/app/env.sh", "")
    app.env["_"] = "/usr/bin/cudagate"
    result = behind(app, f"export LD_LIBRARY_PATH=/opt/bad\n{line}", *PIN)

    assert result.code == 0 and "command-unclear" not in result.ids, result
    result.says(f"entry.sh:3: {reason}")


@pytest.mark.parametrize(
    "line",
    [
        "paths=($(echo /none /opt/good | cat) /opt/bad); LD_LIBRARY_PATH=${paths[1]}",
        "[ ${#BASH_SOURCE[@]} = 1 ] || LD_LIBRARY_PATH=/opt/good",
        "/app/helper; cd /opt/none || LD_LIBRARY_PATH=/opt/good",
        "trap mend ERR; mend() { LD_LIBRARY_PATH=/opt/good; }; false",
        "set -e; trap 'LD_LIBRARY_PATH=/opt/good' ERR; set +e; false",
        "realpath -e /opt/none || LD_LIBRARY_PATH=/opt/good",
        "for n in $(echo 1 2 3 | cat); do LD_LIBRARY_PATH=${a:-/opt/bad}; a=$b; b=/opt/good; done",
        'd=$(echo a/opt/good | cat); [ "${#d}" = 1 ] || LD_LIBRARY_PATH=/opt/good',
        "unset LD_LIBRARY_PATH; LD_LIBRARY_PATH=$(: | cat); set -a; : ${LD_LIBRARY_PATH:=/opt/good}",
        "dircolors --none 2>/dev/null || LD_LIBRARY_PATH=/opt/good",
        "printf -v 'd[0]' %s /opt/good; LD_LIBRARY_PATH=${d[0]:-/opt/bad}",
        '[ -n "$(ibstat 2>/dev/null)" ] || LD_LIBRARY_PATH=/opt/good',
        '[ -n "$(cat /dev/null; cat /dev/null)" ] || LD_LIBRARY_PATH=/opt/good',
        '[ -n "$(echo -ne ""; cat /dev/null)" ] || LD_LIBRARY_PATH=/opt/good',
        "LD_LIBRARY_PATH=/opt/$(basename $(echo /opt/good /opt | cat)/bad)",
    ],
)
def test_a_cure_that_only_the_real_shell_can_work_out_is_not_blocked(app, line):
    add_tools(app, "realpath", "basename", "dircolors")
    app.write("/app/env.sh", f"{line}\n")
    result = behind(app, "export LD_LIBRARY_PATH=/opt/bad\n. /app/env.sh", *PIN)

    app.really_runs(*JOB)
    assert result.says("LD_LIBRARY_PATH is computed").code == 0, result


LINK = "ln -sf /opt/good/libcudart.so.12 /opt/bad/"


@pytest.mark.parametrize(
    "lines",
    [
        'for s in /hooks/*; do "$s"; done',
        'chmod +x /hooks/*; for s in /hooks/*; do "$s"; done',
        'for s in $(echo /hooks/* | cat); do "$s"; done',
        'echo /hooks/* | while read -r s; do if "$s"; then echo; fi; done',
        f"sh <<EOF\n{LINK}\nEOF",
        f"bash -e -s -- a <<'EOF'\n{LINK}\nEOF",
        f"bash <<< '{LINK}'",
        "trap 'LD_LIBRARY_PATH=/opt/good exec \"$@\"' ERR; cat /none",
        f"[[ $({LINK} 2>&1) =~ denied ]] && exit 1",
        f"[[ $RANDOM -lt $({LINK}; echo 0) ]]",
        f"f() {{ {LINK}; }}; declare -fx f; bash -c f",
        f"chroot / sh <<EOF\n{LINK}\nEOF",
        f"chroot / sh -c '{LINK}'",
        f'if [ "$(echo a | cat)" = b ]; then f() {{ :; }}; else f() {{ {LINK}; }}; fi; f',
        f"cat <<EOF | sh\n{LINK}\nEOF",
        f"cat >/app/fix <<EOF\n{LINK}\nEOF\nchmod +x /app/fix; /app/fix",
        f"cat >/usr/bin/fix <<EOF\n{LINK}\nEOF\nchmod +x /usr/bin/fix; fix",
    ],
)
def test_a_cure_in_a_hook_or_a_here_document_is_not_blocked(app, lines):
    add_script(app, LINK, "/hooks/10-link")
    add_tools(app, "chroot")
    result = behind(app, f"export LD_LIBRARY_PATH=/opt/bad\n{lines}")

    app.really_runs(*JOB)
    assert result.code == 0 and "library-invalid" in result.ids, result


@pytest.mark.parametrize(
    "line",
    [
        "ln -snf /opt/new /opt/cuda",
        "ln -s -f --no-dereference /opt/new /opt/cuda",
        "cp -rT /opt/new /opt/cuda/",
        "find /opt/old/lib -type f -delete",
        "find /opt/old/lib -type f -exec rm {} +",
    ],
)
def test_a_script_that_replaces_or_empties_a_directory_is_not_blocked(app, line):
    add_tools(app, "find", "rm")
    app.write("/opt/old/lib/libcudart.so.12", "")
    app.link("/opt/new/lib/libcudart.so.12", "/opt/good/libcudart.so.12")
    app.link("/opt/cuda", "old")
    app.env["LD_LIBRARY_PATH"] = "/opt/cuda/lib:/opt/good"
    behind(app, "ln -sf /opt/new /opt/cuda; find /tmp -type f -delete").exits(81, "library-invalid")

    behind(app, line).exits(0, "library-invalid")
    app.really_runs(*JOB)


def test_an_assignment_to_a_readonly_variable_is_not_taken_to_succeed(app):
    result = behind(app, "export LD_LIBRARY_PATH=/opt/bad\nreadonly d=/opt/good\n(d=/x) || LD_LIBRARY_PATH=$d", *PIN)

    app.really_runs(*JOB)
    assert result.code == 0, result


def test_a_sign_is_not_told_of_if_nothing_is_wrong(app):
    behind(app, "export LD_LIBRARY_PATH=/opt/good\nldconfig\npip install torch").exits(0)


@pytest.mark.parametrize(
    ("text", "signs"),
    [
        ("ldconfig -p; conda deactivate; pip list; apt-get update; /app/helper; git pull", ""),
        ('export PYTHONPATH="$(hostname)" OTHER="$(hostname)"', ""),
        ('[ "$(hostname)" ] && PATH=$PATH:/more', ""),
        ("ln -s libcuda.so.1 /usr/lib/libcuda.so", ""),
        ("rm -rf /usr/local/cuda/compat", "strong"),
        ("ldconfig", "weak"),
        ("/app/helper pip install torch", "strong"),
        ("/app/helper <<EOF &&\npip install torch\nEOF\ntrue", "strong"),
        ("/app/helper install kernel; /app/helper pip", ""),
        ("/app/helper install --prefix /opt/conda", ""),
        ("/app/helper sh -c 'pip install torch'", "strong"),
        ("/app/helper run -- sh -c 'pip install torch'", "strong"),
        ("/app/helper --message 'try pip install torch'", ""),
        ("pip -q list; uv pip list; conda env list; apt-get -qq update; dpkg -l a; rpm -q a; uv -V", ""),
        ("pip -q uninstall -y torch", "strong"),
        ("uv -q sync", "strong"),
        ("yum update -y", "strong"),
        ('export LD_PRELOAD="$(hostname)"', "weak"),
        ("apt-get -q install libcudnn9", "strong"),
        ("apt-get -V install libcudnn9", "strong"),
        ('[ "$(hostname)" ] && PATH=/more:$PATH', "strong"),
        ('[ "$(hostname)" ] && exec /app/helper', "strong"),
        ('cd "$(hostname)"; export LD_LIBRARY_PATH=lib', "strong"),
    ],
)
@pytest.mark.parametrize("job_is_a_script", [False, True])
def test_signs_are_narrow(app, text, signs, job_is_a_script):
    if job_is_a_script:
        add_script(app, f"exec {TRAIN}", "/usr/bin/job")
    else:
        app.link("/usr/bin/job", TRAIN)
    assert reading(app, "sh", "-c", f"{text}; exec job")["signs"] == signs


@pytest.mark.parametrize(
    ("text", "named", "written"),
    [
        ("ln -sf /opt/good/libcudart.so.12 /opt/bad/", ["/opt/good/libcudart.so.12"], ["/opt/bad/libcudart.so.12"]),
        ("cd /opt; cp -t bad /etc/a; cat a >b", [], ["/opt/bad/a", "/opt/b"]),
        ("tar -xzf a.tgz -C /opt/bad; curl -sLo /opt/a url", [], ["/opt/bad", "/opt/a"]),
        ("tar -xf a.tar -C/opt/bad", [], ["/opt/bad"]),
        ("install -D /etc/a /opt/new/a; [ -d /opt/new ] && cat a >/opt/b", [], ["/opt/new/a", "/opt/b"]),
        ("[ -d /opt/new ] && cat a >/opt/b", [], []),
        ("find /opt -name 'libcu*.so*' -exec cp {} /opt/bad ';'", ["libcu*.so*"], ["/opt/bad"]),
        ("/app/helper libcudart.so.12", ["libcudart.so.12"], []),
        ("echo libcudart.so.12; ls libcudart.so.12; mkdir /opt/a", [], []),
    ],
)
def test_what_a_script_names_and_writes(app, text, named, written):
    job = reading(app, "sh", "-c", f"{text}; {TRAIN}; rm /opt/later.so")
    assert (job["named"], job["written"]) == (named, written)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (': "${MODEL:?}"', "the script would end here"),
        ('exec "$(/app/helper)"', "the program to run is computed"),
        ('/app/helper; eval "$(/app/helper)"', "`eval` runs text that is computed"),
        ("exec trian", "`trian` is not found"),
    ],
)
def test_a_job_whose_program_is_unknown_is_told_of(app, line, reason):
    add_script(app, f"{line}\n{TRAIN if 'MODEL' in line else ''}")
    result = app.judge("image", job=(ENTRY,)).says(f"entry.sh:2: {reason}", 'exec cudagate -- "$@"')
    assert result.code == 0 and "command-unclear" in result.ids, result


def test_with_the_gate_last_any_script_is_certain(app):
    add_script(app, f'export LD_LIBRARY_PATH=$(cat /proc/self/comm):/opt/bad\nexec {GATE} image -- "$@"')
    app.run(*JOB).exits(81, "library-invalid")


def test_a_joined_search_path_keeps_the_directories_that_are_certain(app):
    text = 'export LD_LIBRARY_PATH=/a:/b:/c; [ "$(hostname)" ] && LD_LIBRARY_PATH=/a:/compat:/c; /app/train'
    job = reading(app, "sh", "-c", text)
    assert (job["variables"]["LD_LIBRARY_PATH"], job["signs"]) == ("/a:/c", "strong")


def test_a_later_program_may_not_be_the_job(app):
    job = reading(app, "sh", "-c", "LD_LIBRARY_PATH=/opt/good /app/train; /app/helper")
    assert (job["program"], job["signs"]) == ("/app/helper", "strong")
    assert reading(app, "sh", "-c", "LD_LIBRARY_PATH=/opt/good /app/helper; exec /app/train")["signs"] == ""


def test_branches_that_change_nothing_that_matters_are_no_sign(app):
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
    assert "the job is /app/train, in /app" in steps
    assert "hunter2" not in steps


@pytest.mark.parametrize(
    ("command", "cause"), [("train --token hunter2", "as one string"), ("TOKEN=hunter2", "put `env` before it")]
)
@pytest.mark.parametrize("mode", ["enforce", "warn"])
def test_a_command_in_one_string_is_not_echoed(app, command, cause, mode):
    result = app.gate("--mode", mode, "--", command).exits(127, "command-not-found").says(cause)
    assert "hunter2" not in result.stderr


def test_a_command_that_is_off_the_path_is_located(app):
    app.program(inside="/opt/venv/bin/serve")
    app.judge("image", job=("serve",)).exits(127, "command-not-found").says("there is /opt/venv/bin/serve")


@pytest.mark.parametrize("name", ["app/helper", "./app/helper"])
def test_a_command_with_a_slash_is_not_sought_on_the_path(app, name):
    app.really_runs(name)
    assert app.judge("image", job=(name,)).code == 0


def test_a_link_to_nothing_is_named(app):
    app.link("/usr/bin/python", "python3")
    app.link("/usr/bin/python3", "/opt/gone/python3.12")
    app.judge("image", job=("python",)).exits(127, "command-not-found").says("links to /opt/gone/python3.12")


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
        ("if /app/helper; then /app/train; else echo no; exit 1; fi", TRAIN),
        ("/app/train & wait; exit 1", TRAIN),
        ("sh <<EOF\n/app/train\nEOF", TRAIN),
        ("/app/helper; exec nice /usr/bin/server", "/usr/bin/server"),
        ("/app/train; /usr/bin/server", TRAIN),
        ("echo /app/train", None),
    ],
)
def test_which_program_is_the_job(app, text, job):
    add_tools(app, "nice")
    app.program(inside="/usr/bin/sshd")
    app.program(inside="/usr/bin/server")
    app.write("/app/plain.sh", "#!/bin/sh\n/app/train\n")
    assert reading(app, "sh", "-c", text)["program"] == job


@pytest.mark.parametrize(("library", "job"), [("libnvcuvid.so.1", "/usr/bin/tool"), ("libnvme.so.1", "/app/helper")])
def test_a_system_program_is_the_job_if_it_links_any_of_the_drivers_libraries(app, library, job):
    app.library(f"/opt/{library}")
    app.program(f"/opt/{library}", inside="/usr/bin/tool")
    assert reading(app, "sh", "-c", "/app/helper; /usr/bin/tool")["program"] == job


def test_the_given_arguments_are_the_job_whatever_follows(app):
    add_script(app, '"$@"\n/app/helper')
    job = reading(app, *JOB)
    assert (job["program"], job["signs"]) == (TRAIN, "")


@pytest.mark.parametrize("text", ["/app/train || /app/helper", "if /app/train; then echo; fi"])
def test_a_script_that_copes_with_the_jobs_failure_is_a_sign(app, text):
    job = reading(app, "sh", "-c", text)
    assert (job["program"], job["signs"]) == (TRAIN, "strong")


@pytest.mark.parametrize("command", [("bash",), ("sleep", "1")])
def test_what_runs_before_an_everyday_job_is_not_the_job(app, command):
    add_script(app, '/app/helper\nexec "$@"')
    assert reading(app, ENTRY, *command)["everyday"]
    assert not reading(app, *JOB)["everyday"]


@pytest.mark.parametrize("text", ["[[ -d /app ]]", "a=(1 2)", "source /app/env.sh", "echo ${PATH:1}", "true &>/tmp/x"])
def test_bash_syntax_under_another_shell_is_a_sign(app, text):
    app.write("/app/env.sh", "")
    assert reading(app, "bash", "-c", f"{text}\n{TRAIN}")["signs"] == ""
    assert "needs bash" in reading(app, "sh", "-c", f"{text}\n{TRAIN}")["strong"][0]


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
    "long loop": ("for a in 1 2 3 4 5 6 7 8; do " + ":\n" * 7000 + "done", "more than 50000 steps"),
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
        (("sh", "-c", "pip install a; LD_LIBRARY_PATH=/opt/good /app/train"), "`pip` may install"),
        (("env", "LD_LIBRARY_PATH=/opt/good", "/app/helper"), "links none of these"),
    ],
)
def test_init_says_what_it_could_not_tell(app, job, remark):
    result = app.gate("init", *(("--", *job) if job else ()))
    assert result.code == 0 and remark in result.stderr and remark in result.stdout, result

    app.manifest(result.stdout)
    assert "manifest-invalid" not in app.judge("image").ids
