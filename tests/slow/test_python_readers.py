"""The readers of Python source, versions and requirements, against `ast` and `packaging`."""

import sysconfig
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.python_oracle import ask, compare_with_ast

AWKWARD_SOURCE = r'''import a, b.c as d; import e
from . import (f,  # import no
    g as h,
)
from ...i.j import *
import k, \
    l
x = """
import no
""" ; import m
y = 'it\'s # not a comment'; import n
z = rb'\'', f"{x!r:>{y}} {{ import no"; import o
if x: import p; import q
else: import r
class A: import s
def f(a=lambda: {1: 2}, b: int = 3) -> "x: y": import t
try:
	import u
except* ValueError: import v
finally: import w
match x:
    case {"a": 1}: import aa
match = {1: 2}; import bb
if typing.TYPE_CHECKING:
    import no
else:
    import cc
if __name__ == "__main__":
    with x as y: import dd
    import ee
import données
from.ff import gg
'''


def test_thousands_of_real_files():
    folders = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    files, imports, differences = compare_with_ast([path for top in folders for path in Path(top).rglob("*.py")])

    assert differences == {}
    assert files > 2000 and imports > 10000


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff", "\f"])
def test_awkward_source_however_it_is_saved(tmp_path, start, newline):
    path = tmp_path / "job.py"
    path.write_bytes((start + AWKWARD_SOURCE.rstrip()).replace("\n", newline).encode())

    assert compare_with_ast([path]) == (1, 25, {})


@pytest.mark.parametrize("text", ['f"{row["id"]}"', 'f"{", ".join(row)}"', 'f"{len(\n    row,\n)}"'])
def test_the_f_strings_of_python_3_12_hide_no_import(tmp_path, text):
    (tmp_path / "job.py").write_text(f"print({text})\nimport torch\n")

    assert ask([("imports", tmp_path / "job.py")])[0].endswith(" 0 0 torch ;")


@pytest.mark.parametrize("python", ["3.9", "3.12"])
def test_the_requirements_of_real_packages(python):
    records = Path(sysconfig.get_path("purelib")).glob("*.dist-info/METADATA")
    headers = (line for record in records for line in record.read_text().split("\n\n")[0].splitlines())
    lines = [line.removeprefix("Requires-Dist:") for line in headers if line.startswith("Requires-Dist:")]
    lines += ['torch (==2.6.0) ; platform_system == "Linux" and (platform_machine == "x86_64" or os_name == "nt")']
    environment = {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}

    assert len(lines) > 50
    for line, answer in zip(lines, ask(("requirement", line, python) for line in lines), strict=True):
        expected = Requirement(line)
        found, holds = answer.rsplit(" ", 1)
        assert Requirement(found).name == canonicalize_name(expected.name), line
        assert Requirement(found).specifier == expected.specifier, line
        assert (holds == "1") == (not expected.marker or expected.marker.evaluate(environment)), line
