"""Seeded random shell scripts, run by dash and bash and compared with cudagate's reading of them.

`python -m support.scripts FIRST COUNT` runs a range of seeds, and prints each disagreement.
"""

import contextlib
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from .compiler import compile_c
from .image import BUILD

READER = BUILD / "read-command"
VARIABLES = ["A", "B", "C", "GIVEN", "DOTTED", "EMPTY", "LD_LIBRARY_PATH", "NCCL_DEBUG"]
TEXTS = ["a", "b", "ab", "1", "2", "10", "x.y.z", "/opt/lib", "a:b", "lib", "one", "-n", "k=v"]
PATHS = ["one", "one/two", "link", "file.txt", "empty.txt", "none", "..", "."]
PATTERNS = ["*", "a*", "*b", "?", "[ab]*", "*.*", "*/", "/*", "*:", ".*", "*.", ":*", "a", "1", "[!a]", "x.y.z"]
NUMBERS = ["1", "$#", "7", "THREE"]
PATH_READERS = ["cat", "ls", "ls -A", "readlink", "readlink -e", "readlink -m", "realpath", "realpath -m"]
NESTING = Path(*"d" * 20)  # so that no run of `cd ..` leads a script out of the test's folder
SHELLS_OWN = {"_", "SHLVL", "OLDPWD", "IFS", "OPTIND"}

# It reports over descriptor 9, which no script touches.
JOB = r"""
#include <stdio.h>
#include <unistd.h>
int main(int count, char **words, char **variables) {
    dprintf(9, "%s%c%d%c", getcwd(0, 0), 0, count, 0);
    for (; *words; words++) dprintf(9, "%s%c", *words, 0);
    for (; *variables; variables++) dprintf(9, "%s%c", *variables, 0);
}"""


class Writer:
    """Writes one script. With is_bash it also uses what POSIX sh lacks."""

    def __init__(self, seed, is_bash):
        self.random = random.Random(seed)
        self.is_bash = is_bash
        self.functions = []
        self.loops = 0
        self.in_function = False

    def pick(self, choices, bash=()):
        choice = self.random.choice([*choices, *(bash if self.is_bash else ())])
        return choice() if callable(choice) else choice

    def name(self):
        return self.pick(VARIABLES)

    def parameter(self, depth):
        def operand():
            return self.pick([*TEXTS[:4], "", "p q", lambda: self.piece(depth - 1)])

        name = self.pick([self.name, self.name, self.name, "1", "2"])
        return self.pick(
            [
                f"${name}",
                f"${{{name}}}",
                lambda: f"${{{name}{self.pick([':-', '-', ':+', '+'])}{operand()}}}",
                lambda: f"${{{name}{self.pick([':-', ':+'])}{operand()}}}",
                lambda: f"${{{self.name()}{self.pick([':=', '='])}{operand()}}}",
                lambda: f"${{{name}{self.pick(['#', '##', '%', '%%'])}{self.pick(PATTERNS)}}}",
                lambda: f"${{DOTTED{self.pick(['#*', '##*'])}{self.pick('.:/b')}}}",
                lambda: f"${{DOTTED{self.pick(['%', '%%'])}{self.pick('.:/b')}*}}",
                lambda: self.pick([f"${{#{name}}}", "$#", "$*", "$?", "$PWD", "$_", "$0", "${GIVEN:?}", "${EMPTY?}"]),
            ],
            bash=[
                lambda: f"${{{name}{self.pick(['/', '//'])}{self.pick(['a', ':', '.', '?b', 'a*'])}/_}}",
                lambda: f"${{{name}:{self.pick(['0', '1', '1:2', '0:1'])}}}",
                lambda: self.pick(["${LIST[0]}", "${LIST[1]:-}", "${#LIST[@]}", "${LIST[*]}", "${POINTER,,}"]),
                lambda: self.pick(["${!POINTER}", "${BASH_SOURCE[0]}", "$EUID", "${LIST[@]:1}", "${#1}"]),
                lambda: self.pick(["${LIST[$#]}", "${DOTTED:$#:1+1}", "${*:1}", "${LIST}", "${!#}"]),
            ],
        )

    def substitution(self, depth):
        return self.pick(
            [
                lambda: f"$(echo {self.word(depth - 1)})",
                lambda: f"$(printf '%s\\n' {self.word(depth - 1)})",
                lambda: f'$({self.pick(["dirname", "basename"])} "{self.pick(["$0", "$A", "a/b/", "/", *PATHS])}")',
                lambda: f"$(cd {self.pick(PATHS)} && pwd)",
                lambda: f'$( {self.simple(depth - 1)}; echo "${self.name()}")',
                lambda: f"$(({self.pick(NUMBERS)} {self.pick(['', '', '+ 2', '* (3 - 1)', '== 7'])}))",
                lambda: self.pick(["`pwd`", "$(cat file.txt)", "$(readlink -f link)", "$(echo a | tr a b)"]),
                lambda: self.pick(["$(grep q file.txt)", "$(grep q file.txt; grep q file.txt)", "$(ibstat)"]),
                lambda: f"$({self.pick(PATH_READERS)} {self.pick(PATHS)} 2>/dev/null)",
                lambda: f"$({self.pick(['which', 'command -v', 'type'])} {self.pick(['nothing', 'cd', './none'])})",
                lambda: f"$( {self.test()} && echo yes || echo {self.pick(TEXTS)})",
                lambda: self.pick(
                    ["$(cat none || echo b)", "$(echo a; exit 1; echo b)", "$(ls none 2>&1)", "$(pwd -P)"]
                ),
                lambda: self.pick(["$(realpath link)", "$(which cat)", "$(command -v cat)", "$(id -u)", "$(uname)"]),
            ]
        )

    def piece(self, depth):
        if depth <= 0:
            return self.pick([*TEXTS[:6], lambda: f"${{{self.name()}}}"])
        return self.pick([lambda: self.parameter(depth)] * 3 + [lambda: self.substitution(depth)])

    def word(self, depth=2):
        def part():
            return self.pick(
                [
                    lambda: self.pick(TEXTS),
                    lambda: self.pick(TEXTS),
                    lambda: self.piece(depth),
                    lambda: f'"{self.piece(depth)}"',
                    lambda: f'"{self.pick(["", " ", ":", "a "])}{self.piece(depth)}"',
                    lambda: self.pick(["'a b'", "''", '""', "\\ ", "'$A'", '"\\$B"', "' '", ":", "~", "~/x", ":~"]),
                ],
                bash=[lambda: self.pick(["$'a\\tb'", "AB", lambda: self.pick(["{a,b}", "{1..2}"])])],
            )

        return "".join(part() for _ in range(self.pick([1, 1, 1, 2, 3])))

    def words(self):
        lists = ['"$@"', "$@", '"$*"', '"x$@y"', "*.txt", "one/*", "no*", "*/two", "*/", "[ef]*.t?t", '"*"*']
        return " ".join(
            self.pick([self.word, self.word, lambda: self.pick(lists, bash=['"${LIST[@]}"', '"${@:2}"'])])
            for _ in range(self.random.randint(0, 3))
        )

    def test(self):
        def quoted():
            return f'"{self.piece(1)}"'

        return self.pick(
            [
                lambda: f"[ {self.pick(['-n', '-z', '! -n'])} {quoted()} ]",
                lambda: f"[ {self.pick(['-n', '-z'])} ${self.name()} ]",
                lambda: f"[ {quoted()} {self.pick(['=', '!='])} {self.pick(TEXTS)} ]",
                lambda: f"test {self.pick(['-d', '-f', '-e', '-s', '-x'])} {self.pick(PATHS)}",
                lambda: f"[ $# {self.pick(['-gt', '-eq', '-le'])} {self.pick('012')} ]",
                lambda: f"[ -n {quoted()} {self.pick(['-a', '-o'])} -d {self.pick(PATHS)} ]",
                lambda: f'[ \\( -z "$A" -o -d {self.pick(PATHS)} \\) -a ! "$1" = a ]',
                lambda: f'[ "${self.pick(["THREE", "#", "EMPTY"])}" {self.pick(["-lt", "-ne", "-ge"])} 2 ]',
                lambda: f"command -v {self.pick(['cat', 'nothing', 'f0'])} >/dev/null",
                lambda: self.pick(["true", "false", "! true", "grep -q a file.txt", "grep -q q file.txt"]),
                lambda: self.pick(["(: >/proc/none/x)", "true >/dev/null", "true <none", "true >/", "(return 0)"]),
                lambda: self.pick(self.functions or [":"]),
                lambda: f"{self.name()}={self.substitution(1)}",
                lambda: f"{self.pick(['cd', 'ls', 'cat', 'test -L', 'test -r'])} {self.pick(PATHS)} >/dev/null",
                lambda: self.pick(
                    ["type nothing", "hash cat", "which nothing", "nothing", "false | true", "! echo | cat"]
                ),
                lambda: f"[ {self.pick(['', '-n', '-z', '!'])} {self.substitution(1)} ]",
            ],
            bash=[
                lambda: f"[[ ${self.name()} {self.pick(['==', '!='])} {self.pick(PATTERNS)} ]]",
                lambda: f"[[ -z ${{{self.name()}:-}} {self.pick(['&&', '||'])} ! -d {self.pick(PATHS)} ]]",
                lambda: f"[[ ! ( -v {self.name()} || $# -lt 2 ) && -f {self.pick(PATHS)} || -n $B ]]",
                lambda: f"[[ {self.piece(1)} {self.pick(['=~ ^a', '< b', '-eq 1', '== a || -L link'])} ]]",
                lambda: f"(( $# {self.pick(['', '> 1'])} ))",
            ],
        )

    def simple(self, depth=2):
        def assignment():
            return f"{self.name()}={self.word(depth)}"

        return self.pick(
            [
                assignment,
                assignment,
                lambda: f"export {assignment()}",
                lambda: f"export {assignment()} {assignment()}",
                lambda: f"{self.pick(['export', 'unset'])} {self.name()}",
                lambda: f"{assignment()} {self.pick(['true', ':', 'cat /dev/null', *self.functions])}",
                lambda: f"cd {self.pick(PATHS)}",
                lambda: f": {self.word(depth)}",
                lambda: self.pick(["set -a", "set +a", "set -f", "set +e", "IFS=:", "IFS=': '", "unset IFS"]),
                lambda: f"eval '{self.name()}=$B' {self.name()}=1",
                lambda: self.pick(["touch none", "rmdir none", "ln -s one none", "echo a >none", "rm -f none"]),
                lambda: self.pick(["cd - >/dev/null", "echo | read -r C", "unset C", self.unknown_change]),
            ],
            bash=[
                lambda: f"{self.name()}+={self.word(depth)}",
                lambda: f"declare {self.pick(['', '-x'])} {assignment()}",
                lambda: f"export -n {self.name()}",
                lambda: self.pick(["pushd one", "popd", "trap 'B=trapped' ERR", "printf -v C %s x", "let A=2"]),
                lambda: self.pick(["shopt -s nullglob", "declare -a LIST=(a b)", self.unknown_change]),
                lambda: self.pick(["(( ++B ))", "(( C += A ))", "for ((A = 0; A < 2; A++)); do :; done"]),
            ],
        )

    def unknown_change(self):
        return self.pick(
            ["read -r A B </dev/null", "getopts a: C"], bash=["LIST[1]=x", "unset 'LIST[0]'", "read -r B < <(echo x)"]
        )

    def block(self, depth):
        return "\n".join(self.command(depth - 1) for _ in range(self.random.randint(1, 3)))

    def loop(self, head, depth):
        self.loops += 1
        body = self.block(depth)
        self.loops -= 1
        return f"{head}\n{body}\ndone"

    def function(self, depth):
        if self.in_function or self.loops:
            return self.simple()
        self.in_function = True
        body = self.block(depth)
        self.in_function = False
        self.functions.append(f"f{len(self.functions)}")
        return f"{self.functions[-1]}() {{\n{body}\n}}"

    def jump(self):
        jumps = ["shift"] if self.is_bash else ["[ $# = 0 ] || shift"]
        if self.loops:
            jumps += [f"{self.test()} && break", f"{self.test()} || continue"]
        if self.in_function:
            jumps += [f"local {self.name()}={self.word()}", f"local {self.name()}", f"{self.test()} && return 1"]
        return self.pick(jumps)

    def command(self, depth):
        plain = [
            self.simple,
            self.simple,
            self.simple,
            self.jump,
            lambda: f"set -- {self.words()}",
            lambda: f"{self.test()} {self.pick(['&&', '||'])} {self.simple()}",
            lambda: f"{self.test()} && {self.simple()} {self.pick(['&&', '||'])} {self.simple()}",
            lambda: f"{self.pick(self.functions or [':'])} {self.words()}",
            lambda: self.pick(['. "$ROOT/settings.sh"', "mkdir -p none", f"{self.simple()} | cat"]),
            lambda: f"cat >/dev/null <<{self.pick(['END', chr(39) + 'END' + chr(39)])}\nit's $B\nA=no\nEND",
        ]
        arrays = [lambda: f"LIST{self.pick(['=', '+='])}({self.words()})"]
        if depth <= 0:
            return self.pick(plain, bash=arrays)

        compound = [
            lambda: f"if {self.test()}; then\n{self.block(depth)}\nfi",
            lambda: f"if {self.test()}; then\n{self.block(depth)}\nelse\n{self.block(depth)}\nfi",
            lambda: (
                f"case {self.word()} in\n{self.pick(PATTERNS)}|b) {self.block(depth)}\n;;\n*) {self.simple()};;\nesac"
            ),
            lambda: self.loop(f"for {self.name()} in {self.words()}; do", depth),
            lambda: self.loop(f'N{depth}=0; while [ "$N{depth}" -lt 2 ]; do N{depth}=$((N{depth} + 1))', depth),
            lambda: self.loop(f'U{depth}=; until [ -n "$U{depth}" ]; do U{depth}=1', depth),
            lambda: f"( {self.simple()}; {self.test()} ) || {self.simple()}",
            lambda: f"{{\n{self.block(depth)}\n}} 2>/dev/null",
            lambda: self.loop(f"while read -r {self.name()}; do", depth) + self.pick([" <file.txt", " <empty.txt"]),
            lambda: self.function(depth),
        ]
        return self.pick(plain + compound, bash=arrays)

    def script(self):
        start = self.pick(["", "", "", "", "set -e", "set -e", "set -u; A=a B=b C=c"])
        body = [self.command(2) for _ in range(self.random.randint(3, 9))]
        end = self.pick(["exec", "exec", f"{self.name()}={self.word()}", f"exec env {self.name()}=z", "exec nice -n 1"])
        job = f'{end} "$ROOT/job" {self.words()} "$A" "$B" "$C"'
        if not self.is_bash and self.random.random() < 0.2:
            job = f"exec sh -s one <<'JOB'\n{job}\nJOB"
        return "\n".join([start, "POINTER=DOTTED THREE=3", *body, job, ""])


def make_folder(root):
    (root / "work/one/two").mkdir(parents=True)
    (root / "work/link").symlink_to("one/two")
    (root / "work/file.txt").write_text("a b\n")
    (root / "work/empty.txt").write_text("")
    (root / "settings.sh").write_text('B="from ${A:-file}"\n[ -n "${C:-}" ] && return\nexport C=sourced\n')
    compile_c(JOB, (), root / "job")


def really_run(command, root, variables):
    """The job's directory, words and variables, or None if the script does not start it."""
    report = root / "report"
    redirected = ["/bin/sh", "-c", f'exec "$@" 9>{report}', "sh", *command]
    with contextlib.suppress(subprocess.TimeoutExpired):  # A rare script loops for ever, and starts no job.
        subprocess.run(
            redirected, cwd=root / "work", env=variables, input=b"", capture_output=True, timeout=20, check=False
        )
    top = root.parents[len(NESTING.parts) - 1]
    subprocess.run(["find", top, "-name", "none", "-prune", "-exec", "rm", "-r", "{}", "+"], check=True)

    if not report.read_text():
        return None
    directory, count, *rest = report.read_text().split("\0")[:-1]
    return directory, rest[: int(count)], rest[int(count) :]


def settings(entries, leaving_out):
    pairs = (entry.split("=", 1) for entry in entries)
    return {name: value for name, value in pairs if name not in SHELLS_OWN and name not in leaving_out}


def agrees(job, directory, words, variables):
    """A "?" in the reading's words stands for anything, so only what comes before it is compared."""
    known = job["words"]
    computed = next((i for i, word in enumerate(known) if "?" in word), None)
    certain, real = (settings(each, ()).get("LD_LIBRARY_PATH", "") for each in (job["environment"], variables))
    return (
        (job["directory"] is None or Path(job["directory"]).resolve() == Path(directory))
        and known[:computed] == words[:computed]
        and settings(job["environment"], job["computed"]) == settings(variables, job["computed"])
        and set(certain.split(":")) - {""} <= set(real.split(":"))
    )


def compare(script, shell, root):
    """Returns what came of one script, and for a disagreement its description."""
    (root / "entry.sh").write_text(script)
    command = [f"/bin/{shell}", "../entry.sh", "first arg", "b"]
    variables = {"PATH": "/usr/bin:/bin", "HOME": "/home/me", "ROOT": str(root), "GIVEN": "a:b c", "EMPTY": ""}
    variables["DOTTED"] = "/a.b:/ab.c:/b.a"

    reading = subprocess.run([READER, *command], cwd=root / "work", env=variables, capture_output=True, check=True)
    job = json.loads(reading.stdout)
    truth = really_run(command, root, variables)
    if truth is None:
        return "starts no job", None
    if job["lost_track"]:
        return "not followed", None
    if any(re.match(r"(OLD)?PWD=.*/none", entry) for entry in job["environment"]):
        return "enters a directory that it may have made", None
    if not agrees(job, *truth):
        return "disagrees", f"{shell}:\n{script}\nreally: {truth}\nread as: {job}"

    is_exact = not job["computed"] and "?" not in "".join(job["words"])
    return ("agrees in full" if is_exact else "agrees where known"), None


def sweep(seeds, folder):
    root = folder / NESTING
    make_folder(root)
    scripts = {seed: f"# seed {seed}\n{Writer(seed, is_bash=seed % 4 == 1).script()}" for seed in seeds}
    results = [compare(script, "bash" if seed % 2 else "dash", root) for seed, script in scripts.items()]
    return Counter(outcome for outcome, _ in results), [text for _, text in results if text]


def main():
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        outcomes, disagreements = sweep(range(first, first + count), Path(folder).resolve())
    print(*sorted(disagreements, key=len), dict(outcomes), sep="\n\n")
    return bool(disagreements)


if __name__ == "__main__":
    sys.exit(main())
