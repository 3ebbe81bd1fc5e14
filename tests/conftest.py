import os
import tempfile
from pathlib import Path

import pytest

from support.image import Image
from support.packages import CACHE

WHOLE_SUITE_TEST = "test_every_finding_is_provoked_by_some_test"


@pytest.fixture
def scratch():
    """Beside the cache, so that gigabytes of libraries can be hard-linked."""
    (CACHE / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE / "scratch") as folder:
        yield Path(folder)


@pytest.fixture
def image(scratch):
    return Image(scratch / "root")


@pytest.fixture
def node(image):
    """A healthy stack on one simulated GPU."""
    image.simulated_stack()
    image.simulated_driver()
    return image


@pytest.fixture
def make_node(image):
    def make(gpus, cudnn=9):
        image.simulated_stack(cudnn)
        image.simulated_driver(gpus)
        return image

    return make


def pytest_collection_modifyitems(items):
    """That test comes last, and only `make test` runs all that it needs."""
    last = [item for item in items if item.name == WHOLE_SUITE_TEST]
    items[:] = [item for item in items if item not in last] + (last if os.environ.get("WHOLE_SUITE") else [])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """No test may be skipped: those that need a GPU are in `make gpu-check`."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
