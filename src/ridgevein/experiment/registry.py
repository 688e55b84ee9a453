"""Methods by the names that specs use. Each is imported only when it is asked for."""

from importlib import metadata
from pkgutil import resolve_name
from typing import Any, TypeVar

from ridgevein.errors import InputError, unknown
from ridgevein.stages import Settings

Stage = TypeVar("Stage", bound=Settings)

BUILT_IN = {
    "descriptor": {
        "ccp": "liveness.ccp:CCP",
        "lbp": "liveness.lbp:LBP",
        "lpq": "liveness.lpq:LPQ",
        "mlpq": "liveness.lpq:MLPQ",
        "wld": "liveness.wld:WLD",
        "hig": "liveness.hig:HIG",
        "pores": "liveness.pores:Pores",
        "bsif": "liveness.bsif:BSIF",
        "lcpd": "liveness.lcpd:LCPD",
        "tile-vote": "liveness.tile_vote:TileVote",
        "patch-net": "liveness.deep.patch_net:PatchNet",
        "sift": "vein.sift:Sift",
        "lebp": "vein.lebp:Lebp",
        "max-curvature": "vein.max_curvature:MaxCurvature",
        "line-tracking": "vein.line_tracking:LineTracking",
        "wide-line": "vein.wide_line:WideLine",
        "ridge-field": "vein.ridge_field:RidgeField",
        "precomputed": "experiment.precomputed:Precomputed",
    },
    "classifier": {
        "svm": "classifiers:LinearSVM",
        "rbf-svm": "classifiers:RadialSVM",
        "logistic": "classifiers:Logistic",
        "lvq": "vein.prototypes:Prototypes",
        "nearest": "vein.prototypes:Nearest",
        "miura": "vein.miura:Miura",
        "ridge-match": "vein.ridge_match:RidgeMatch",
    },
    "protocol": {
        "official": "experiment.protocols:Official",
        "cross-validation": "experiment.protocols:CrossValidation",
        "cross-material": "experiment.protocols:CrossMaterial",
        "cross-sensor": "experiment.protocols:CrossSensor",
        "paper": "experiment.vein_protocols:Paper",
        "cross-session": "experiment.vein_protocols:CrossSession",
        "all-pairs": "experiment.vein_protocols:AllPairs",
    },
}


def locations(kind: str) -> dict[str, str]:
    """Every name of a kind, with those that other packages offer as entry points."""
    found = {name: f"ridgevein.{place}" for name, place in BUILT_IN[kind].items()}
    plugins = metadata.entry_points(group=f"ridgevein.{kind}s")
    return {plugin.name: plugin.value for plugin in plugins} | found


def stage_class(kind: str, name: str) -> type[Settings]:
    if name in BUILT_IN[kind]:
        return resolve_name(f"ridgevein.{BUILT_IN[kind][name]}")
    known = locations(kind)
    if name not in known:
        hint = "a plug-in needs its package installed, with an entry point"
        raise InputError(f"{unknown(kind, name, known)}; {hint}")
    try:
        return resolve_name(known[name])
    except Exception as error:  # another package's code may fail in any way
        raise InputError(f"{kind} '{name}' ({known[name]}) cannot be imported: {error}") from error


def build(kind: str, base: type[Stage], value: Any) -> Stage:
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
    stage = stage_class(kind, keys["name"]).model_validate(keys)
    if not isinstance(stage, base):
        raise InputError(f"'{keys['name']}' is not a subclass of {base.__name__}")
    return stage
