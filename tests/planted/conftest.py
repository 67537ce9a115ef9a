"""These tests record real training runs with costs planted in them, and check the answers against the plants.

They need TensorFlow and JAX, and some PyTorch, and are left out where those are not installed.
Of the cross in cases.py they take a sample, which PLANTED_SEED varies; scripts/planted.sh takes all of it.
"""

import importlib.util

import pytest
from planted.recorder import Recorder

collect_ignore_glob = [] if all(map(importlib.util.find_spec, ("tensorflow", "jax"))) else ["test_*.py"]


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    recorder = Recorder(tmp_path_factory.mktemp("planted", numbered=False))
    yield recorder
    recorder.close()
