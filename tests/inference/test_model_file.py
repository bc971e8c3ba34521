import numpy as np
import pytest

from fundusflow.errors import FundusflowError
from fundusflow.inference.model_file import (
    ModelCard,
    Seen,
    read_card,
    read_seen,
    read_weights,
    save_model,
)
from fundusflow.inference.pipeline import possible_tasks
from fundusflow.inference.shipped import SHIPPED
from fundusflow.models import load_method
from fundusflow.targets import TASK_NAMES

CARD = ModelCard(kind="playout", name="net", version="1", labels=("red",), settings={"a": 1})


def test_a_model_file_round_trips_whatever_the_memory_layout(tmp_path):
    weights = {"w": np.arange(24.0).reshape(2, 3, 4).transpose(2, 0, 1), "count": np.array(3)}
    save_model(tmp_path / "model", CARD, weights, seen := Seen((b"ab", b"cd"), (b"ef",)))
    assert read_seen(tmp_path / "model") == seen
    assert read_card(tmp_path / "model") == CARD
    np.testing.assert_equal(read_weights(tmp_path / "model"), weights)


def test_a_newer_format_or_another_file_is_named(tmp_path):
    save_model(tmp_path / "newer", CARD.model_copy(update={"format": 99}), {}, Seen())
    (tmp_path / "pickle").write_bytes(b"\x80\x04N.")
    for name, message in ("newer", "Upgrade"), ("pickle", "not a whole fundusflow model"):
        with pytest.raises(FundusflowError, match=message):
            read_card(tmp_path / name)


def test_the_shipped_weights_are_small_and_cover_every_task():
    assert possible_tasks(list(map(read_card, SHIPPED.values()))) == set(TASK_NAMES)
    assert sum(path.stat().st_size for path in SHIPPED.values()) < 40e6


def test_the_shipped_weights_list_the_photographs_that_they_learned_from():
    for seen in map(read_seen, SHIPPED.values()):
        assert seen.complete
        assert len(seen.trained_on) > 100


def test_zeroed_weights_are_named(tmp_path):
    whole = SHIPPED["shipped-lesions"].read_bytes()
    (tmp_path / "model").write_bytes(whole[:-5000] + bytes(5000))
    with pytest.raises(FundusflowError, match="not those that were saved"):
        read_weights(tmp_path / "model")


def test_a_label_that_this_release_does_not_declare_is_named(tmp_path):
    card, weights = (read(SHIPPED["shipped-landmarks"]) for read in (read_card, read_weights))
    settings = card.settings | {"outputs": ["cup", "disc_spot", "fovea_spot"]}
    save_model(tmp_path / "model", card.model_copy(update={"settings": settings}), weights, Seen())
    with pytest.raises(FundusflowError, match="finds 'cup'"):
        load_method(tmp_path / "model")
