"""One call of a network for the images of several threads, which keeps a GPU busy."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

# Five photographs. Far more would pass the 2**31 values that some CUDA kernels can index.
BATCH_PIXELS = 2**23


class _Request(NamedTuple):
    images: np.ndarray
    answer: Future[np.ndarray]

    @property
    def pixels(self) -> int:
        return self.images[..., 0].size


class Batching:
    """Images of one shape that arrive while the network is busy go through it together.

    So none waits for others to come, and a single thread loses nothing.
    """

    def __init__(self, run: Callable[[np.ndarray], np.ndarray]) -> None:
        self._run = run
        self._waiting: dict[tuple[int, ...], deque[_Request]] = {}
        self._feeder = ThreadPoolExecutor(1)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        request = _Request(images, Future())
        queue = self._waiting.setdefault(images.shape[1:], deque())
        queue.append(request)
        self._feeder.submit(self._serve, queue)
        return request.answer.result()

    def _serve(self, queue: deque[_Request]) -> None:
        if not queue:  # an earlier batch took this call's images along
            return
        batch = [queue.popleft()]
        while queue and sum(request.pixels for request in (*batch, queue[0])) <= BATCH_PIXELS:
            batch.append(queue.popleft())
        try:
            logits = self._run(np.concatenate([request.images for request in batch]))
        except Exception as error:  # out of memory, most likely, which each caller then handles
            for request in batch:
                request.answer.set_exception(error)
        else:
            ends = np.cumsum([len(request.images) for request in batch])
            for request, own in zip(batch, np.split(logits, ends[:-1]), strict=True):
                request.answer.set_result(own)
