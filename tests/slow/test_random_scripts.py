"""Whatever the reading of a script takes for known, dash and bash must agree with."""

import pytest

from support.scripts import NESTING, compare, make_folder, sweep

# One use of each thing that the manual says is followed. The random scripts hold too much else to show that.
FOLLOWED = [
    'A="${GIVEN:-x} ${EMPTY:-x} ${EMPTY-x} ${NONE:+x} ${GIVEN+x} ${B:=x} $B ${GIVEN:?}"',
    'A="${DOTTED#*.} ${DOTTED##*.} ${DOTTED%:*} ${DOTTED%%:*} ${#DOTTED}"',
    'set -- c "$@"; shift 2; A="$# $* $1 $0 $(($#))"',
    'IFS=:; set -- $DOTTED; A="$2 $*"',
    "A=$(echo *.txt one/* no*)~:~",
    'A="$(dirname a/b/) $(basename a/b/) `pwd` $(cat file.txt) $(uname) $(id -u)"',
    'A="$(readlink -f link) $(realpath link) $(which cat) $(command -v cat)"',
    'A="$(cd one && pwd)"; cd link; cd -P ..',
    'f() { local B=in; A="$B $1"; return 1; }; B=out; f x || A="$A $B"',
    'for n in 1 2 3 4; do [ $n -lt 2 ] && continue; [ $n -gt 3 ] && break; A="$A$n"; done',
    'while [ $# -ne 0 ]; do case $1 in f*) A="$A $1" ;; [a-c]) A="$A+" ;; esac; shift; done',
    "if [ -d none ]; then A=1; elif test -s file.txt -a ! -f one; then A=2; else A=3; fi",
    '(A=no); eval "A=\\$GIVEN"; . "$ROOT/settings.sh"; A="$A $B"',
    "set -a; B=1; set +a; C=2; unset GIVEN; A=$(B=3 sh -c 'echo $B$C')",
]
FOLLOWED_IN_BASH = [
    'L=(a "b c"); L+=(d); A="${L[1]} ${#L[@]} ${L[*]} ${L[@]:2} ${@:2}"',
    "P=DOTTED; A=\"${!P} ${P,,} ${1:0:1} ${BASH_SOURCE[0]} $EUID\"; A+=$'\\t'",
    "[[ $1 == f* && ! ( -v NONE || $# -lt 2 ) ]] && (( $# )) && A=yes",
    "pushd one; A=$PWD; pushd two; popd; shopt -s nullglob; A+=$(echo x no*)",
]


@pytest.mark.parametrize("first", [0, 100, 200])
def test_the_shells_agree_with_the_reading(scratch, first):
    outcomes, disagreements = sweep(range(first, first + 100), scratch.resolve())

    assert not disagreements, disagreements[0]
    assert outcomes["agrees in full"] >= 20, outcomes
    assert outcomes["agrees in full"] + outcomes["agrees where known"] >= 70, outcomes


@pytest.mark.parametrize(("shell", "lines"), [("dash", FOLLOWED), ("bash", FOLLOWED + FOLLOWED_IN_BASH)])
def test_what_is_followed_is_known_exactly(scratch, shell, lines):
    root = scratch.resolve() / NESTING
    make_folder(root)

    outcomes = {line: compare(f'{line}\nexec "$ROOT/job" "$A"\n', shell, root) for line in lines}
    assert {line: outcome for line, outcome in outcomes.items() if outcome[0] != "agrees in full"} == {}
