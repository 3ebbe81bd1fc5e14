"""Prints the share of branches taken in each layer, and lists the lines that have a branch that was missed.

usage: summary.py LCOV-FILE LIST
"""

import sys
from collections import Counter
from pathlib import Path


def branches(lcov):
    """Yields each branch's file and line, and whether it was taken."""
    file = None
    for record in lcov.read_text().splitlines():
        kind, _, value = record.partition(":")
        if kind == "SF":
            file = Path(value).resolve().relative_to(Path.cwd())
        elif kind == "BRDA":
            line, _block, _branch, count = value.split(",")
            yield file, int(line), count not in ("-", "0")


def layer_of(file):
    if file.parts[0] == "checks":
        return f"checks/{file.parts[1]}"
    return file.parts[0]


def main(lcov, missed_list):
    total = Counter()
    taken = Counter()
    missed = Counter()
    for file, line, was_taken in branches(lcov):
        total[layer_of(file)] += 1
        if was_taken:
            taken[layer_of(file)] += 1
        else:
            missed[file, line] += 1

    for layer in sorted(total):
        print(f"{layer:16} {taken[layer] / total[layer]:6.1%} of {total[layer]} branches")

    with missed_list.open("w") as listing:
        for (file, line), count in sorted(missed.items()):
            source = file.read_text().splitlines()[line - 1].strip()
            print(f"{file}:{line}: {count} missed: {source}", file=listing)
    print(f"The missed branches are listed in {missed_list}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
