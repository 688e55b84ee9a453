"""The deep detector's descriptor: a pretrained network's view of small aligned patches."""

from functools import partial
from importlib.util import find_spec
from typing import Literal

import numpy as np
from pydantic import Field

from ridgevein.core.errors import InputError, installing
from ridgevein.core.stages import Array, Prepared, State, Training
from ridgevein.learning.perceptron import class_logits, fit_perceptrons
from ridgevein.learning.vote import with_strangers_spoof
from ridgevein.prints.deep.runtime import patch_features
from ridgevein.prints.deep.sampling import Cutter
from ridgevein.prints.deep.weights import pretrained_weights
from ridgevein.prints.part_vote import LIVE, PartVote

_VIEWS, _SIDE, _PATCHES_IN_VIEW = 2500, 128, 4
# Features are scaled to this mean variance, and whitening adds this floor.
_VARIANCE, _FLOOR = 0.1, 0.1


class PatchNet(PartVote):
    """The mean over patches of each class's logit, a linear function of DINOv2's features."""

    name: Literal["patch-net"] = "patch-net"
    weights: str = Field("facebook/dinov2-small", min_length=1)
    """A DINOv2: its name on the Hugging Face hub, or a folder with model.safetensors."""
    blocks: int = Field(8, ge=1, le=24)
    """How many of its transformer blocks are used."""
    patches: int = Field(32, ge=1, le=2000)
    """Patches scored in each print, at most."""

    @property
    def budget(self) -> tuple[int, int, int]:
        return _VIEWS, _SIDE, 2 * _VIEWS * _PATCHES_IN_VIEW

    def fit(self, training: Training) -> State:
        _require("deep", "Training", "huggingface_hub", "onnx", "onnxruntime")
        from ridgevein.prints.deep.network import to_onnx

        network = np.frombuffer(to_onnx(pretrained_weights(self.weights, self.blocks)), np.uint8)
        measure = partial(_features, network, _PATCHES_IN_VIEW)
        rows, labels, shares, _ = self.lessons(training, measure)
        if training.labels.max() == LIVE:  # a logit for each kind of spoof does not help it
            labels = (labels == LIVE).astype(int)
        gain = np.sqrt(_VARIANCE / rows.var(axis=0).mean(keepdims=True).clip(1e-12))
        judge = fit_perceptrons(
            rows * gain, labels, shares, 0, _FLOOR, training.seed, training.jobs
        )
        return {"onnx": network, "gain": gain} | judge

    def describe(self, image: Prepared, state: State) -> Array:
        _require("onnx", "Scoring with", "onnx", "onnxruntime")
        rows = _features(state["onnx"], self.patches, image) * state["gain"]
        return with_strangers_spoof(class_logits(rows, state), rows, state).mean(axis=0)


def _features(network: Array, count: int, image: Prepared) -> Array:
    return patch_features(network, Cutter(image).spread(count)[1])


def _require(extra: str, task: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"{task} patch-net needs {', '.join(missing)}: {installing(extra)}. "
            "Use Python 3.14 if pip finds no onnxruntime for a later one."
        )
