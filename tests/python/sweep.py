"""Takes each package of a healthy vLLM environment as the job, and compares the gate's verdicts with the real
import. It fails if the gate blocks an import that works. Names on the command line narrow it to those packages."""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support.image import BINARY, execute
from support.packages import environment
from support.python_oracle import compare_with_ast

VENV = environment("vllm", "vllm==0.35.0")
PYTHON = VENV / "bin/python"
LIST_PACKAGES = "import importlib.metadata as m; print(*m.packages_distributions())"


def list_packages():
    names = execute([PYTHON, "-c", LIST_PACKAGES]).stdout.split()
    return sorted(name for name in names if name.isidentifier() and name != "__pycache__")


def try_package(name, home):
    script = home / "job.py"
    script.write_text(f"import {name}\n")
    variables = {"PATH": f"{VENV}/bin:/usr/bin", "HOME": str(home), "PYTHONPYCACHEPREFIX": str(home / "bytecode")}

    def run(*command):
        return execute([*command, PYTHON, script], env=variables, cwd=home, timeout=900)

    gate = [BINARY, "image", "--format", "json", "--set", "timeout=10m"]
    return run(), run(*gate, "--"), run(*gate, "--rehearse", "--")


def main():
    counts = Counter()

    with tempfile.TemporaryDirectory() as home:
        for name in sys.argv[1:] or list_packages():
            real, plain, rehearsed = try_package(name, Path(home))
            truth = "imports" if real.code == 0 else "does not import"
            outcomes = {
                "blocked": plain.code != 0,
                "blocked with --rehearse": rehearsed.code != 0,
                "started Python unasked": plain.status("smoke-imports") != "skipped",
            }
            notable = [outcome for outcome, happened in outcomes.items() if happened]

            counts.update([truth, *(f"{truth}, {outcome}" for outcome in notable)])
            if notable or real.code:
                print(name, truth, notable, plain.ids, rehearsed.ids, flush=True)

    if not sys.argv[1:]:
        sources = [Path(top, name) for top, _, names in os.walk(VENV / "lib") for name in names if name.endswith(".py")]
        counts["files read"], counts["imports read"], differences = compare_with_ast(sources)
        counts["files read otherwise than by ast"] = len(differences)
        print(*differences.items(), sep="\n")

    print(json.dumps(counts, indent=2))
    faults = ("imports, blocked", "imports, blocked with --rehearse", "files read otherwise than by ast")
    return any(counts[fault] for fault in faults)


if __name__ == "__main__":
    sys.exit(main())
