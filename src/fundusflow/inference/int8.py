"""A network's export in 8-bit integers, which ONNX Runtime runs on any CPU."""

import zlib
from functools import cache
from typing import Any

import cv2
import numpy as np

INT8 = "int8"  # its name among the network's weights
INPUT = "images"


def packed_graph(graph: bytes) -> np.ndarray:
    return np.frombuffer(zlib.compress(graph), np.uint8)


class Int8Network:
    def __init__(self, packed: np.ndarray) -> None:
        self._graph = zlib.decompress(packed.data)
        self._session = cache(self._new_session)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        # A session's threads are fixed, while OpenCV's follow the cores that a photograph has.
        session = self._session(cv2.getNumThreads())
        return session.run(None, {INPUT: np.ascontiguousarray(images)})[0]

    def _new_session(self, threads: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Waiting threads would take the cores from OpenCV, and an arena would never shrink.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
