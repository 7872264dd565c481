import logging
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SLOWEST = "test_manual", "test_end_to_end", "test_slurm", "test_resuming", "test_judgements", "test_ranks"


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not os.environ.get("CEMT_DATA"):
        pytest.skip("CEMT_DATA is not set")
    return Path(os.environ["CEMT_DATA"]).resolve()


@pytest.fixture(autouse=True)
def without_hydras_log_handler():
    """Hydra leaves one on the stream of the test that trained."""
    logging.root.handlers[:] = [each for each in logging.root.handlers if each.name != "console"]


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a new file, and give its path."""

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def example_model(tmp_path_factory):
    """The model folder of a default run on the bundled example. Tests must not change it."""
    from cemt.cli import main

    folder = tmp_path_factory.mktemp("example")
    with pytest.raises(SystemExit) as end:
        main(["train", f"cache_dir={folder}/store", f"hydra.run.dir={folder}/run"])
    assert end.value.code == 0
    return folder / "run/model"
