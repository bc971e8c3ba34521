import os

import pytest
from layouts import phantom, write_public_datasets

# Two test processes share two cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(scope="session")
def eye():
    return phantom(0, grade=3, diameter=537)


@pytest.fixture(scope="session")
def retina():
    """A real photograph, in the public domain."""
    from skimage.data import retina

    return retina()


@pytest.fixture(scope="session")
def public_data(tmp_path_factory):
    """Read only: copy it to change it."""
    folder = tmp_path_factory.mktemp("public data")
    write_public_datasets(folder)
    return folder
