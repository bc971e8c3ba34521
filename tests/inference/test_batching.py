import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from fundusflow.inference import batching
from fundusflow.inference.batching import Batching


def images(value, count=1, side=4):
    return np.full((count, side, side, 3), value, np.uint8)


def while_busy(run, requests):
    """Each request's future, and the shapes that `run` saw. All arrive during an earlier call."""
    started, released, shapes = Event(), Event(), []

    def held(batch):
        if not started.is_set():
            started.set()
            released.wait(10)
            return batch
        shapes.append(batch.shape[:2])
        return run(batch)

    batched = Batching(held)
    with ThreadPoolExecutor(1 + len(requests)) as pool:
        pool.submit(batched, images(0))
        started.wait(10)
        futures = [pool.submit(batched, request) for request in requests]
        while sum(map(len, list(batched._waiting.values()))) < len(requests):
            time.sleep(0.001)
        released.set()
    return futures, sorted(shapes)


def test_images_of_one_shape_share_a_call_and_each_gets_its_own_answer():
    requests = [images(1), images(2, count=3), images(3, side=8), images(4, count=2)]
    futures, shapes = while_busy(lambda batch: 2 * batch[:, 0, 0, 0], requests)
    assert [future.result().tolist() for future in futures] == [[2], [4, 4, 4], [6], [8, 8]]
    assert shapes == [(1, 8), (6, 4)]


def test_a_batch_is_bounded_but_one_large_image_still_runs(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_PIXELS", 2 * 4 * 4)
    _, shapes = while_busy(lambda batch: batch, [*map(images, range(5)), images(9, side=64)])
    assert shapes == [(1, 4), (1, 64), (2, 4), (2, 4)]


def test_an_error_reaches_all_of_its_batch_and_no_others():
    def run(batch):
        if len(batch) > 1:
            raise MemoryError
        return batch

    (*starved, other), _ = while_busy(run, [images(1), images(2), images(3, side=8)])
    for future in starved:
        with pytest.raises(MemoryError):
            future.result()
    assert (other.result() == 3).all()


def test_many_threads_never_get_each_others_answers():
    rng, batched = np.random.default_rng(0), Batching(lambda batch: batch + 1)
    requests = [images(n, rng.integers(1, 4), rng.integers(2, 5)) for n in range(250)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(batched, requests))
    assert all(np.array_equal(a, request + 1) for a, request in zip(answers, requests, strict=True))
