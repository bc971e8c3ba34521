import threading
import time

import cv2
import numpy as np
import pytest
from layouts import save

from fundusflow.analysis import workers


@pytest.fixture(autouse=True)
def three_cores():
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    yield
    assert cv2.getNumThreads() == 3
    cv2.setNumThreads(before)


def files(folder, sides):
    return [save(folder / f"{n}.png", np.zeros((s, s, 3), np.uint8)) for n, s in enumerate(sides)]


def test_photographs_run_together_and_keep_their_results(tmp_path):
    paths, together = files(tmp_path, [9] * 6), threading.Barrier(3, timeout=60)

    def work(path):
        together.wait()
        return path.name

    assert dict(workers.in_parallel(work, paths)) == {path: path.name for path in paths}


def test_a_large_photograph_runs_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "WORKER_PIXELS", 100)
    paths, running = files(tmp_path, [9, 9, 30, 9, 9]), set()

    def company(path):
        running.add(path)
        time.sleep(0.05)
        seen = set(running)
        running.remove(path)
        return seen

    assert dict(workers.in_parallel(company, paths))[paths[2]] == {paths[2]}


def test_a_failure_reaches_the_caller(tmp_path):
    with pytest.raises(ZeroDivisionError):
        list(workers.in_parallel(lambda _: 1 / 0, files(tmp_path, [9] * 5)))
