import cv2
import numpy as np
import oracles
import pytest
import skimage.data

from ridgevein.core.errors import NoFinger
from ridgevein.datasets.synthetic.fingers import synthetic_finger
from ridgevein.datasets.synthetic.prints import synthetic_print
from ridgevein.io.images import find_images, read_image
from ridgevein.prints.preprocess.segmentation import fdb_mask, gradient_mask
from ridgevein.prints.preprocess.stage import PrintPreprocess

SEGMENTATIONS = ["fdb", "gradient"]


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def whole_mask(image, shape):
    mask = np.zeros(shape, bool)
    mask[image.origin[0] :, image.origin[1] :][: image.mask.shape[0], : image.mask.shape[1]] = (
        image.mask
    )
    return mask


def noise(grain, seed):
    values = np.random.default_rng(seed).normal(size=(372, 312))
    values = cv2.GaussianBlur(values, (0, 0), grain) if grain else values
    return np.clip(128 + 50 * values / values.std(), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("segment", [fdb_mask, gradient_mask])
def test_a_striped_disc_is_found_whatever_the_gain(segment):
    y, x = np.indices((301, 287))
    disc = np.hypot(y - 150, x - 140) < 100
    pixels = np.where(disc, 128 + 100 * np.cos(2 * np.pi * (0.6 * x + 0.8 * y) / 9), 250)
    mask = segment(pixels.astype(np.uint8))
    assert overlap(mask, disc) > 0.85
    assert overlap(mask, segment((pixels / 2 + 20).astype(np.uint8))) > 0.99


def test_fast_masks_match_the_literal_recipes():
    pixels = synthetic_print(0, 0, 0, True, (201, 233))
    assert overlap(gradient_mask(pixels), oracles.gradient_mask(pixels)) >= 0.99
    assert overlap(fdb_mask(pixels), oracles.fdb_mask(pixels)) >= 0.95


def test_fast_fdb_matches_the_literal_recipe_on_real_prints(real_data):
    paths = [
        *list(find_images(real_data / "livdet2011"))[::150],
        *list(find_images(real_data / "livdet2015"))[::80],
    ]
    for pixels in map(read_image, paths):
        pixels = cv2.pyrDown(pixels) if len(pixels) == 1000 else pixels
        assert overlap(fdb_mask(pixels), oracles.fdb_mask(pixels)) >= 0.95


@pytest.mark.parametrize("segmentation", SEGMENTATIONS)
def test_images_without_a_finger_are_refused(segmentation):
    ramp = np.tile(np.linspace(0, 255, 312).astype(np.uint8), (372, 1))
    blank = [
        np.full(shape, grey, np.uint8)
        for grey in (0, 128, 255)
        for shape in ((372, 312), (1, 1), (1500, 208))
    ]
    faint = (200 + noise(0, 0) // 64).astype(np.uint8)
    noises = [noise(grain, seed) for grain in (0, 1, 1.5, 2, 4) for seed in range(3)]
    photographs = [
        getattr(skimage.data, name)() for name in ("camera", "coins", "grass", "moon", "text")
    ]
    shapes = cv2.circle(
        cv2.rectangle(blank[6].copy(), (40, 40), (150, 300), 0, -1), (220, 200), 50, 0, 3
    )
    for pixels in [*blank, ramp, faint, *noises, *photographs, shapes, synthetic_finger(0, 0, 0)]:
        with pytest.raises(NoFinger):
            PrintPreprocess(segmentation=segmentation).prepare(pixels)


@pytest.mark.parametrize("segmentation", SEGMENTATIONS)
def test_resolution_is_estimated_and_gives_the_same_mask(segmentation):
    pixels = synthetic_print(0, 3, 0, True)
    doubled = cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    low, high = (
        PrintPreprocess(segmentation=segmentation).resolved([p]) for p in (pixels, doubled)
    )
    assert (low.dpi, high.dpi) == (500, 1000)
    assert PrintPreprocess(dpi=500).resolved([doubled]).dpi == 500
    fine = whole_mask(high.prepare(doubled), doubled.shape)[::2, ::2]
    assert overlap(whole_mask(low.prepare(pixels), pixels.shape), fine) > 0.97


def test_a_swipe_frame_loses_its_status_bytes_and_padding():
    frame = np.full((1500, 208), 255, np.uint8)
    frame[:300, :8] = [1, 254, 160, 24, 7, 7, 8, 0]
    frame[:300, 8:] = synthetic_print(0, 0, 0, True, (200, 300))
    image = PrintPreprocess().prepare(frame)
    assert image.origin[1] >= 8
    assert image.origin[0] + len(image.pixels) <= 300
    frame[:300] = synthetic_print(0, 0, 0, True, (400, 300))[:, 96:304]
    assert PrintPreprocess().prepare(frame).origin[1] == 0
