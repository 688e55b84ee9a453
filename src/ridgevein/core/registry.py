"""All that a spec may name. Each is imported only when it is asked for."""

from pkgutil import resolve_name
from typing import Any

from ridgevein.core.errors import InputError, unknown
from ridgevein.core.settings import Settings

BUILT_IN = {
    "descriptor": {
        "ccp": "prints.ccp.descriptor:CCP",
        "lbp": "prints.baselines.lbp:LBP",
        "lpq": "prints.baselines.lpq:LPQ",
        "mlpq": "prints.baselines.lpq:MLPQ",
        "wld": "prints.baselines.wld:WLD",
        "hig": "prints.baselines.hig:HIG",
        "pores": "prints.baselines.pores:Pores",
        "bsif": "prints.baselines.bsif:BSIF",
        "lcpd": "prints.baselines.lcpd:LCPD",
        "tile-vote": "prints.tiles.tile_vote:TileVote",
        "patch-net": "prints.deep.patch_net:PatchNet",
        "sift": "veins.sift_lebp.sift:Sift",
        "lebp": "veins.sift_lebp.lebp:Lebp",
        "max-curvature": "veins.baselines.max_curvature:MaxCurvature",
        "line-tracking": "veins.baselines.line_tracking:LineTracking",
        "wide-line": "veins.baselines.wide_line:WideLine",
        "ridge-field": "veins.ridges.field:RidgeField",
        "spectrum": "veins.spectrum:Spectrum",
        "precomputed": "method.precomputed:Precomputed",
    },
    "classifier": {
        "svm": "learning.classifiers:LinearSVM",
        "rbf-svm": "learning.classifiers:RadialSVM",
        "logistic": "learning.classifiers:Logistic",
        "direct": "learning.classifiers:Direct",
        "lvq": "learning.prototypes:Prototypes",
        "nearest": "learning.prototypes:Nearest",
        "miura": "veins.baselines.miura:Miura",
        "ridge-match": "veins.ridges.match:RidgeMatch",
    },
    "modality": {
        "prints": "method.modalities:Prints",
        "veins": "method.modalities:Veins",
        "textures": "method.modalities:Textures",
    },
    "layout": {
        "livdet": "datasets.layouts.livdet:LivDet",
        "fvc": "datasets.layouts.fvc:FVC",
        "polyu": "datasets.layouts.veins:PolyU",
        "sdumla": "datasets.layouts.veins:SDUMLA",
        "fvusm": "datasets.layouts.veins:FVUSM",
        "mmcbnu": "datasets.layouts.veins:MMCBNU",
        "utfvp": "datasets.layouts.veins:UTFVP",
        "vera": "datasets.layouts.veins:VERA",
        "folders": "datasets.layouts.folders:Folders",
        "manifest": "datasets.layouts.manifest:Manifest",
        "synthetic": "datasets.layouts.synthetic:Synthetic",
    },
    "protocol": {
        "official": "experiment.protocols.splits:Official",
        "cross-validation": "experiment.protocols.splits:CrossValidation",
        "cross-material": "experiment.protocols.splits:CrossMaterial",
        "cross-sensor": "experiment.protocols.splits:CrossSensor",
        "paper": "experiment.protocols.recognition:Paper",
        "cross-session": "experiment.protocols.recognition:CrossSession",
        "all-pairs": "experiment.protocols.recognition:AllPairs",
        "nom": "experiment.protocols.official:UtfvpNom",
        "1vsall": "experiment.protocols.official:UtfvpOneVsAll",
        "Nom": "experiment.protocols.official:VeraNom",
        "Full": "experiment.protocols.official:VeraFull",
        "B": "experiment.protocols.official:VeraB",
    },
    "task": {
        "liveness": "experiment.tasks.liveness:Liveness",
        "textures": "experiment.tasks.textures:Textures",
        "recognition": "experiment.tasks.recognition:Recognition",
    },
}


FROM_FILES: dict[tuple[str, str], Any] = {}
"""By kind and name, the classes in the files that the command line named."""


def locations(kind: str) -> dict[str, str]:
    """Every name of a kind, with those that other packages offer as entry points."""
    from importlib import metadata

    found = {name: f"ridgevein.{place}" for name, place in BUILT_IN[kind].items()}
    found |= {name: "--plugin" for its_kind, name in FROM_FILES if its_kind == kind}
    plugins = metadata.entry_points(group=f"ridgevein.{kind}s")
    return {plugin.name: plugin.value for plugin in plugins} | found


def registered(kind: str, name: str) -> Any:
    if name in BUILT_IN[kind]:
        return resolve_name(f"ridgevein.{BUILT_IN[kind][name]}")
    if (kind, name) in FROM_FILES:
        return FROM_FILES[kind, name]
    known = locations(kind)
    if name not in known:
        hint = "; a plug-in needs --plugin FILE.py, or its package installed"
        raise InputError(unknown(kind, name, known) + hint * (kind in ("descriptor", "classifier")))
    try:
        return resolve_name(known[name])
    except Exception as error:  # another package's code may fail in any way
        raise InputError(f"{kind} '{name}' ({known[name]}) cannot be imported: {error}") from error


def build[Stage: Settings](kind: str, base: type[Stage], value: Any) -> Stage:
    """A stage from a bare name, a mapping with a name, or an object of the user's own."""
    if isinstance(value, base):
        return value
    keys = {"name": value} if isinstance(value, str) else value
    if not isinstance(keys, dict) or not isinstance(keys.get("name"), str):
        example = next(iter(BUILT_IN[kind]))
        raise InputError(
            f"expected a name such as {example}, {{name: {example}, ...}}, "
            f"or from Python a {base.__name__}"
        )
    stage = registered(kind, keys["name"]).model_validate(keys)
    if not isinstance(stage, base):
        raise InputError(f"'{keys['name']}' is not a subclass of {base.__name__}")
    return stage
