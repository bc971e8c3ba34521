"""Holding the libraries to fewer threads, while the cores are used in another way."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import cv2


@contextmanager
def library_threads(count: int, torch_too: bool = True) -> Iterator[None]:
    """At most so many for OpenCV, and for torch."""
    setters = [(cv2.setNumThreads, cv2.getNumThreads())]
    if torch_too and (torch := sys.modules.get("torch")):  # the classical methods never import it
        setters.append((torch.set_num_threads, torch.get_num_threads()))
    try:
        for set_threads, before in setters:
            set_threads(min(count, before))
        yield
    finally:
        for set_threads, before in setters:
            set_threads(before)
