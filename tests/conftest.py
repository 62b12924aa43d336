import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NCF_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def real_data():
    if not os.environ.get("NCF_DATA_DIR"):
        pytest.skip("NCF_DATA_DIR is not set")
    return Path(os.environ["NCF_DATA_DIR"]).resolve()
