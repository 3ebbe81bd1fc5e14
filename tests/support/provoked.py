"""A pytest plugin that records which findings the passing tests provoked, in whichever process they ran."""

from pathlib import Path

import pytest

from .image import provoked


def pytest_addoption(parser):
    parser.addoption("--record-findings", type=Path, metavar="FILE", help="list the provoked findings in FILE")


def pytest_configure(config):
    record = config.getoption("record_findings")
    is_worker = hasattr(config, "workerinput")
    if record and not is_worker:
        config.pluginmanager.register(Recorder(record))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test's properties travel with its report from a worker to the main process."""
    provoked.clear()
    outcome = yield
    item.user_properties.append(("provoked", sorted(provoked)))
    return outcome


class Recorder:
    def __init__(self, record):
        self.record = record
        self.findings = set()
        record.unlink(missing_ok=True)

    def pytest_runtest_logreport(self, report):
        self.findings.update(dict(report.user_properties).get("provoked", []))

    def pytest_sessionfinish(self):
        self.record.parent.mkdir(parents=True, exist_ok=True)
        self.record.write_text("".join(f"{finding}\n" for finding in sorted(self.findings)))
