import cv2
import numpy as np
import pytest

from fundusflow.imaging.arrays import circle
from fundusflow.training.generated import artefacts, cameras, faults, grafts, widefield


@pytest.fixture(scope="module")
def small(retina):
    return cv2.resize(retina, (256, 256), interpolation=cv2.INTER_AREA)


def vessel_contrast(rgb):
    green = rgb[64:192, 64:192, 1]
    return np.abs(green.astype(int) - cv2.medianBlur(green, 9)).mean()


@pytest.mark.parametrize("spoil", [faults.defocus, faults.haze, faults.underexpose])
@pytest.mark.parametrize("seed", range(3))
def test_a_fault_takes_more_detail_the_more_severe_it_is(spoil, seed, small):
    left = [vessel_contrast(spoil(small, s, np.random.default_rng(seed))) for s in (0, 0.5, 1)]
    assert left[0] > 1.5 * left[1] > 1.5 * left[2]


@pytest.mark.parametrize("seed", range(8))
def test_only_a_severe_shadow_covers_the_fovea(seed):
    grey = np.full((100, 100, 3), 120, np.uint8)
    mild, severe = (
        faults.hide_macula(grey, s, (30, 60), np.random.default_rng(seed)) for s in (0, 1)
    )
    assert abs(int(mild[60, 30, 0]) - 120) < 5
    assert abs(int(severe[60, 30, 0]) - 120) > 80


@pytest.mark.parametrize(
    ("kind", "sign"),
    [("drusen", 1), ("reflections", 1), ("flare", 1), ("dust", -1), ("dark_patch", -1)],
)
def test_look_alikes_only_lighten_or_only_darken(kind, sign):
    grey, rng = np.full((200, 200, 3), 120, np.uint8), np.random.default_rng(0)
    changes = sign * (
        np.array([getattr(artefacts, kind)(grey, 1280, rng) for _ in range(9)], int) - 120
    )
    assert changes.min() == 0
    assert np.median(changes.max(axis=(1, 2, 3))) > 5


@pytest.mark.parametrize("seed", range(5))
def test_reframing_moves_the_field_with_its_picture(seed):
    rgb = np.zeros((100, 100, 3), np.uint8)
    rgb[30:60, 20:45] = 255
    moved, field = cameras.reframe(rgb, rgb[..., 0] > 0, 180, np.random.default_rng(seed))
    assert np.mean((moved[..., 0] > 127) != field) < 0.005


@pytest.mark.parametrize("seed", range(4))
def test_a_graft_changes_the_eye_where_its_masks_lie(seed):
    field, host = np.ones((200, 200), bool), np.full((200, 200, 3), 80, np.uint8)
    masks = {"he": circle(field.shape, (40, 70), 4), "ex": circle(field.shape, (150, 30), 4)}
    rgb = np.full((200, 200, 3), 160, np.uint8)
    rgb[masks["he"]], rgb[masks["ex"]] = 80, 240
    donor = grafts.Donor.of(rgb, field, masks)
    grafted, found = grafts.graft(host, donor, ["he"], np.random.default_rng(seed))
    assert found.keys() == {"he"}
    assert np.array_equal(grafted[..., 1] != 80, found["he"])
    assert np.median(grafted[found["he"]]) == pytest.approx(40, abs=14)


@pytest.mark.parametrize("seed", range(4))
def test_laser_scars_spare_the_middle(seed):
    scarred = grafts.add_laser_scars(
        np.full((300, 300, 3), 100, np.uint8), np.random.default_rng(seed)
    )
    assert (scarred[140:160, 140:160] == 100).all()
    assert np.mean(np.abs(scarred[..., 1] - 100.0) > 10) > 0.02


@pytest.mark.parametrize("shrinking", [1, 2, 3])
def test_a_wider_field_has_a_smaller_disc(shrinking):
    field, rgb = circle((300, 300), (150, 150), 150), np.full((300, 300, 3), 70, np.uint8)
    rgb[circle(field.shape, (100, 150), 15)] = 210
    wide, _ = widefield.widen_field(rgb, field, shrinking, np.random.default_rng(0))
    rows, columns = np.nonzero(wide[..., 1] > 140)
    assert (columns.mean(), rows.mean()) == pytest.approx((150 - 50 / shrinking, 150), abs=1.5)
    assert np.ptp(columns) == pytest.approx(30 / shrinking, abs=2.5)
