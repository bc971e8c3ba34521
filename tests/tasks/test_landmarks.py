import numpy as np
import pytest

from fundusflow.imaging.arrays import circle
from fundusflow.tasks.disc import guessed, locate

SHAPE = 340, 400


def spots(*marks):
    return sum(
        (circle(SHAPE, at, 12) * np.uint8(level) for at, level in marks), np.zeros(SHAPE, np.uint8)
    )


def fovea(disc, *marks):
    return locate({"disc": spots((disc, 250)), "fovea": spots(*marks)}, 400)["fovea"]


@pytest.mark.parametrize(("disc", "place"), [((60, 160), (210, 175)), ((200, 170), (30, 185))])
def test_a_clear_spot_is_found_exactly(disc, place):
    assert fovea(disc, (place, 240)) == pytest.approx(place, abs=0.1)


def test_a_faint_spot_beside_the_disc_beats_a_stronger_one_where_no_fovea_lies():
    assert fovea((60, 160), ((210, 175), 30), ((300, 40), 120)) == pytest.approx((210, 175), abs=1)


@pytest.mark.parametrize("disc_x", [60, 340])
def test_without_any_spot_the_guess_is_on_the_inner_side(disc_x):
    assert fovea((disc_x, 160)) == pytest.approx((200, 160), abs=15)


@pytest.mark.parametrize(
    ("disc_x", "disc_level", "fovea_level", "expected"),
    [
        (200, 250, 200, set()),
        (200, 250, 20, {"fovea"}),  # it could lie on either side
        (60, 250, 20, set()),
        (60, 20, 200, {"disc"}),
        (60, 20, 20, {"disc", "fovea"}),
    ],
)
def test_a_faint_spot_is_a_guess_unless_the_disc_places_it(
    disc_x, disc_level, fovea_level, expected
):
    both = {
        "disc": spots(((disc_x, 160), disc_level)),
        "fovea": spots(((disc_x + 150, 175), fovea_level)),
    }
    assert {
        k for k, is_guess in guessed(both, locate(both, 400), 400).items() if is_guess
    } == expected
