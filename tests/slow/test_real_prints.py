"""Every real print at hand, through both segmentations."""

import pytest

from ridgevein.io.images import find_images, read_image
from ridgevein.prints.preprocess.stage import PrintPreprocess


@pytest.mark.parametrize(
    ("folder", "dpi"),
    [
        ("livdet2011", 500),
        ("livdet2015", 1000),
        ("samples/livdet2013", 500),
        ("samples/prints", 500),
    ],
)
def test_no_real_print_is_refused(real_data, folder, dpi):
    paths = list(find_images(real_data / folder))
    assert PrintPreprocess().resolved(map(read_image, paths[:: len(paths) // 4])).dpi == dpi
    for pixels in map(read_image, paths):
        for segmentation in ("fdb", "gradient"):
            assert PrintPreprocess(segmentation=segmentation, dpi=dpi).prepare(pixels).mask.any()
