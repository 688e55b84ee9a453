import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from commands import ROOT, ccp, sets
from safetensors.numpy import load_file, save_file
from scipy.special import ndtr, softmax
from support import ListTraining

from ridgevein.core.errors import InputError
from ridgevein.core.stages import LOWEST_SCORE, Prepared
from ridgevein.datasets.synthetic.prints import synthetic_print
from ridgevein.prints.deep import runtime
from ridgevein.prints.deep.patch_net import PatchNet
from ridgevein.prints.deep.sampling import SIDE, Cutter
from ridgevein.prints.deep.weights import pretrained_weights
from ridgevein.prints.preprocess.orientation import ridge_orientation

SIZE = (144, 160)
LABELS = np.arange(8) % 2
ATTENTION = ("attention.query", "attention.key", "attention.value", "output.dense")


def prints(fingers):
    """Each at its own angle. Odd ones are live, and have a fine grain."""
    grains = [np.random.default_rng(n).integers(0, 1 + 40 * (n % 2), (160, 160)) for n in fingers]
    pairs = zip(fingers, grains, strict=True)
    return [whole(stripes(37 * n, 8) + grain.astype(np.uint8)) for n, grain in pairs]


def whole(pixels, scale=1):
    return Prepared(pixels, np.ones(pixels.shape, bool), ridge_orientation(pixels), scale)


def stripes(degrees, period):
    rows, columns = np.indices((160, 160))
    across = rows * np.cos(np.radians(degrees)) - columns * np.sin(np.radians(degrees))
    return (128 + 80 * np.sin(2 * np.pi * across / period)).astype(np.uint8)


def narrow_dinov2(width=64):
    """Random weights for one block, by the names of the transformers library."""
    rng, block = np.random.default_rng(0), "encoder.layer.0"
    shapes = {
        "embeddings.cls_token": (1, 1, width),
        "embeddings.position_embeddings": (1, 26, width),
        f"{block}.layer_scale1.lambda1": (width,),
        f"{block}.layer_scale2.lambda1": (width,),
    }
    layers = {
        "embeddings.patch_embeddings.projection": (width, 3, 14, 14),
        **{f"{block}.attention.{name}": (width, width) for name in ATTENTION},
        **{f"{block}.norm{n}": (width,) for n in (1, 2)},
        f"{block}.mlp.fc1": (4 * width, width),
        f"{block}.mlp.fc2": (width, 4 * width),
    }
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return {
        name: rng.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


@pytest.fixture(scope="module")
def extra():
    for module in ("huggingface_hub", "onnx", "onnxruntime"):
        pytest.importorskip(module)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    save_file(narrow_dinov2(), folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def tiny(extra):
    """The hub's weights, by name. Damage and imitations would teach it to ignore the grain."""
    descriptor = PatchNet(blocks=2, patches=12, damage=False, casts=0, flaws=False)
    return descriptor, descriptor.fit(ListTraining(prints(range(8)), LABELS))


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (35, 1), (90, 1), (120, 2)])
def test_patches_follow_the_ridges_at_one_physical_size(degrees, scale):
    patch = Cutter(whole(stripes(degrees, 7 * scale), scale)).cut(80, 80)
    assert patch.std(axis=1).max() < patch.std() / 5
    assert np.abs(np.fft.rfft(patch.mean(axis=1) - patch.mean())).argmax() == SIDE / 14


@pytest.mark.parametrize("region", [np.s_[20:140, 20:140], np.s_[5:7, :], np.s_[9:10, 9:10]])
def test_any_mask_gives_patches_that_owe_nothing_to_the_background(region):
    image = replace(whole(stripes(35, 8)), mask=np.zeros((160, 160), bool))
    image.mask[region] = True
    centres, patches = Cutter(image).spread(20)
    assert 1 <= len(patches) <= 20
    assert image.mask[*centres.T].all()
    blanked = replace(image, pixels=image.pixels * image.mask)
    np.testing.assert_array_equal(Cutter(blanked).spread(20)[1], patches)


def test_the_network_tells_new_fingers_apart(tiny):
    descriptor, state = tiny
    live = np.array([descriptor.describe(image, state)[1] for image in prints(range(8, 16))])
    assert live[LABELS == 1].min() > 0 > live[LABELS == 0].max()


def plain_block(given, patches):
    """One block of a vision transformer, as its paper has it."""

    def linear(x, name):
        return (
            x @ given[f"{name}.weight"].reshape(len(given[f"{name}.bias"]), -1).T
            + given[f"{name}.bias"]
        )

    def norm(x, name=None):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * given[f"{name}.weight"] + given[f"{name}.bias"] if name else x

    squares = ((patches - 115.0) / 58).reshape(-1, 5, 14, 5, 14).swapaxes(2, 3).reshape(-1, 25, 196)
    x = linear(np.tile(squares, 3), "embeddings.patch_embeddings.projection")
    x = (
        np.hstack([given["embeddings.cls_token"].repeat(len(x), 0), x])
        + given["embeddings.position_embeddings"]
    )
    query, key, value = (linear(norm(x, "norm1"), f"attention.{name}") for name in ATTENTION[:3])
    seen = softmax(query @ key.swapaxes(1, 2) / 8, axis=-1) @ value
    x = x + given["layer_scale1.lambda1"] * linear(seen, "attention.output.dense")
    hidden = linear(norm(x, "norm2"), "mlp.fc1")
    x = x + given["layer_scale2.lambda1"] * linear(hidden * ndtr(hidden), "mlp.fc2")
    return norm(x)[:, 1:].mean(axis=1)


def test_the_network_is_a_vision_transformer_to_within_its_rounding(extra, folder):
    from ridgevein.prints.deep.network import to_onnx

    given = {k.removeprefix("encoder.layer.0."): array for k, array in narrow_dinov2().items()}
    patches = Cutter(prints([1])[0]).spread(4)[1]
    network = np.frombuffer(to_onnx(pretrained_weights(str(folder), 1)), np.uint8)
    expected = plain_block(given, patches)
    assert abs(runtime.patch_features(network, patches) - expected).mean() < 0.03 * expected.std()


def test_moving_a_print_or_scoring_in_threads_changes_nothing(tiny):
    descriptor, state = tiny
    (image,) = prints([9])
    planes = image.pixels, image.mask, image.orientation
    moved = [Prepared(*(np.pad(plane, ((n, 0), (2 * n, 0))) for plane in planes)) for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda each: descriptor.describe(each, state), moved))
    np.testing.assert_allclose(outputs, [descriptor.describe(image, state)] * 8, atol=0.05)


def test_a_session_lives_as_long_as_its_network(tiny):
    network, patches = tiny[1]["onnx"].copy(), np.zeros((1, SIDE, SIDE), np.uint8)
    assert np.isfinite(runtime.patch_features(network, patches)).all()
    key = id(network)
    assert key in runtime._sessions
    del network
    gc.collect()
    assert key not in runtime._sessions


def _external(model):
    model.graph.initializer[0].data_location = 1
    model.graph.initializer[0].external_data.add(key="location", value="other.bin")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (_external, "another file"),
        (lambda model: setattr(model.graph.node[1], "op_type", "Loop"), "'Loop'"),
        (lambda model: setattr(model.graph.node[1], "domain", "com.example"), "'Add'"),
        (lambda model: model.functions.add(name="Relu"), "plain graph"),
        (lambda model: model.Clear(), "cannot be run"),
    ],
)
def test_only_plain_networks_are_run(tiny, change, message):
    import onnx

    descriptor, state = tiny
    model = onnx.ModelProto.FromString(state["onnx"].tobytes())
    change(model)
    changed = state | {"onnx": np.frombuffer(model.SerializeToString(), np.uint8)}
    with pytest.raises(InputError, match=message):
        descriptor.describe(whole(stripes(0, 8)), changed)


def test_unusable_weights_are_named(folder, tmp_path):
    file, good = tmp_path / "model.safetensors", load_file(folder / "model.safetensors")
    with pytest.raises(InputError, match="not a folder that holds"):
        pretrained_weights(str(tmp_path), 1)
    file.write_bytes(b"not safetensors")
    with pytest.raises(InputError, match="expected a DINOv2"):
        pretrained_weights(str(tmp_path), 1)
    for arrays, message in (
        ({"other": np.zeros(1)}, "projection.weight"),
        (good | {"encoder.layer.0.mlp.fc1.weight": np.zeros((8, 8))}, "another shape"),
        (good | {"encoder.layer.0.norm1.bias": np.full(64, np.nan)}, "not finite"),
        (narrow_dinov2(48), "multiple of 64"),
    ):
        save_file(arrays, file)
        with pytest.raises(InputError, match=message):
            pretrained_weights(str(tmp_path), 1)


def test_a_hub_that_fails_suggests_a_folder(extra, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match="set weights to a folder"):
        pretrained_weights("facebook/dinov2-base", 1)


def test_missing_extras_say_how_to_install_them(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r'pip install "\.\[deep\]"'):
        PatchNet().fit(ListTraining([], []))
    with pytest.raises(InputError, match=r'pip install "\.\[onnx\]"'):
        PatchNet().describe(whole(stripes(0, 8)), {})


def test_the_shipped_spec_trains_a_model_that_scores_without_the_hub(extra, folder, tmp_path):
    for n in range(12):
        path = tmp_path / "Training/SensorTrain" / ("Spoof", "Live")[n % 2] / f"{n}_1.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), synthetic_print(0, n, 0, n % 2, SIZE))
    small = [f"fuse.methods.0.descriptor.{key}" for key in (f"weights={folder}", "blocks=1")]
    overrides = sets(f"dataset.path={tmp_path}", "calibration.folds=2", *small)
    ccp("train", ROOT / "configs/liveness-deep.yaml", *overrides, "--model", tmp_path / "model")
    assert str(folder).encode() not in (tmp_path / "model").read_bytes()

    new = [tmp_path / f"new{live}.png" for live in (0, 1)]
    for live, path in enumerate(new):
        cv2.imwrite(str(path), synthetic_print(0, 20, 0, live, SIZE))
    script = "import sys; sys.modules['huggingface_hub'] = None\n"
    script += "from ridgevein.cli.ccp import app; app()"
    command = [sys.executable, "-c", script, "predict", tmp_path / "model", *new]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    spoof, live = (float(line.split(",")[1]) for line in lines[1:])
    assert LOWEST_SCORE < spoof < live
