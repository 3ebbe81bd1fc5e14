"""Every finding is provoked by some test. This reads the records that the other suites leave in the build."""

from support.catalogue import finding_ids
from support.image import BUILD

RECORDS = BUILD / "provoked"
SUITES = ("test", "test-nvidia", "test-slow")


def test_every_finding_is_provoked_by_some_test():
    not_run = [suite for suite in SUITES if not (RECORDS / suite).exists()]
    assert not_run == [], "make these targets first"

    provoked = {finding for record in RECORDS.iterdir() for finding in record.read_text().split()}
    assert sorted(set(finding_ids()) - provoked) == []
