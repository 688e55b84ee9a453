import json

import jsonschema
import pytest
import yaml
from commands import ROOT, ridgevein
from pydantic import TypeAdapter

from ridgevein.core.errors import InputError
from ridgevein.core.registry import BUILT_IN, registered
from ridgevein.experiment.spec.catalogue import spec_schema
from ridgevein.experiment.spec.file import load_one, load_spec, load_specs

DATASET = "dataset: {layout: livdet, path: data}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.fixture
def spec_file(tmp_path):
    def write(text):
        (tmp_path / "spec.yaml").write_bytes(text.encode())
        return tmp_path / "spec.yaml"

    return write


def test_defaults_are_the_papers(spec_file):
    keys = load_spec(spec_file(DATASET)).filled_in()
    assert [keys["descriptor"][key] for key in ("name", "histograms", "bits", "patch")] == [
        "ccp",
        2,
        8,
        9,
    ]
    assert (keys["classifier"], keys["threshold"]) == ({"name": "svm", "C": 1.0}, {"value": 0})
    veins = load_spec(spec_file(DATASET), ["dataset.layout=polyu"])
    assert [
        part.name for part in (*veins.method.descriptor, veins.method.classifier, veins.protocol)
    ] == [
        "sift",
        "lebp",
        "lvq",
        "paper",
    ]
    curvature = load_spec(spec_file(DATASET), ["dataset.layout=polyu", "descriptor=max-curvature"])
    assert (curvature.method.classifier.name, curvature.method.preprocess.stage) == (
        "miura",
        "region",
    )
    listed = load_spec(spec_file(DATASET), ["dataset.layout=polyu", "descriptor=[max-curvature]"])
    assert listed == curvature


def test_a_pattern_is_no_path(spec_file):
    path = spec_file("dataset: {layout: folders, path: x, subject_pattern: ./p(.+)_}")
    assert load_spec(path).dataset.subject_pattern == "./p(.+)_"


def test_scalars_are_typed_by_their_key(spec_file):
    text = (
        "\ufeffdataset: {layout: livdet, path: 007, sensor: no}\r\nclassifier: "
        "{name: svm, C: 1e-3}\r\nseed: 010\r\n"
    )
    spec = load_spec(spec_file(text))
    assert (
        spec.dataset.path.name,
        spec.dataset.sensor,
        spec.method.classifier.C,
        spec.method.seed,
    ) == (
        "007",
        "no",
        0.001,
        10,
    )


def test_paths_count_from_where_they_were_written(spec_file, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DB", str(tmp_path / "db"))
    places = {
        (): "data",
        ("x #1: y",): "elsewhere/x #1: y",
        ("~/x",): "home/x",
        ("${DB}/x",): "db/x",
    }
    for values, expected in places.items():
        assert (
            load_spec(spec_file(DATASET), [f"dataset.path={v}" for v in values]).dataset.path
            == tmp_path / expected
        )


def test_matrix_and_overrides(spec_file):
    path = spec_file(
        DATASET + "matrix:\n  seed: [1, 2]\n  descriptor: [lbp, [lbp, wld], {name: ccp, bits: 6}]\n"
    )

    def runs(*overrides):
        return [
            (s.method.seed, *(part.name for part in s.method.descriptor))
            for s in load_specs(path, overrides)
        ]

    assert runs() == [
        (seed, *names) for seed in (1, 2) for names in (["lbp"], ["lbp", "wld"], ["ccp"])
    ]
    assert runs("seed=5", "descriptor=[wld, hig]") == [(5, "wld"), (5, "hig")]
    assert runs("matrix={seed: [0, 1]}") == [(0, "ccp"), (1, "ccp")]
    assert len(runs("matrix.classifier.C=[1, 2]", "classifier=logistic")) == 12
    assert (
        load_spec(path, ["seed=1", "descriptor=ccp", "descriptor.bits=3"]).method.descriptor[0].bits
        == 3
    )
    with pytest.raises(InputError, match="6 runs"):
        load_spec(path)


def test_one_key_of_a_default_method_can_be_set(spec_file):
    spec = load_spec(
        spec_file(DATASET + "threshold: 2"),
        ["descriptor.bits=3", "classifier.C=5", "threshold.bpcer=0.1"],
    )
    assert (
        spec.method.descriptor[0].bits,
        spec.method.classifier.C,
        spec.method.threshold.value,
    ) == (3, 5, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATASET + "descripter: ccp", "unknown key 'descripter'; did you mean 'descriptor'"),
        (
            DATASET + "descriptor: {name: ccp, bit: 3}",
            "descriptor: unknown key 'bit'; did you mean 'bits'",
        ),
        (DATASET + "classifier: {name: svm, c: 3}", "did you mean 'C'"),
        (DATASET + "descriptor: cpp", "unknown descriptor 'cpp'; did you mean 'ccp'"),
        (DATASET + "descriptor: {name: ccp, bits: 99}", "descriptor.bits: .*12"),
        (DATASET + "descriptor: {name: ccp, patch: 8}", "must be odd"),
        (DATASET + "classifier: {name: svm, C: .nan}", "classifier.C"),
        (DATASET + "classifier: miura", "needs descriptor max-curvature"),
        (DATASET + "protocol: all-pairs\nclassifier: svm", "compares two images"),
        (DATASET + "threshold: {apcer: 0.1, bpcer: 0.1}", "give one of"),
        (DATASET + "seed: 1\nseed: 2", "line 3: key 'seed' is repeated"),
        (DATASET + "seed: !!python/object/apply:os.getpid []", "tags are not supported"),
        (DATASET + "seed: [1", "line 2: not valid YAML"),
        ("dataset: {layout: livdet, path: ${A}}", "in quotes"),
        ("dataset: {layout: livdet, path: '${NOT_SET_ANYWHERE}'}", "NOT_SET_ANYWHERE is not set"),
        ("dataset: {layout: polyu, path: x, sensor: y}", "'sensor' is for layout livdet"),
        ("seed: 1", "dataset: is missing"),
        ("", "expected a YAML spec"),
        pytest.param("a: " + "[" * 5000, "deep|levels", id="nesting"),
        pytest.param(BOMB, "100,000 values", id="aliases"),
        ("a: &a [*a]", "levels"),
        pytest.param(
            DATASET + "matrix:\n" + "".join(f"  k{n}: [1, 2, 3]\n" for n in range(40)),
            "limit is 10,000",
            id="matrix",
        ),
    ],
)
def test_mistakes_name_the_file_and_the_cause(spec_file, text, message):
    with pytest.raises(InputError, match=f"spec.yaml.*({message})"):
        load_specs(spec_file(text))


@pytest.mark.parametrize(
    "path", sorted((ROOT / "configs").rglob("*.yaml")), ids=lambda path: path.stem
)
def test_shipped_specs_fit_the_schema_and_survive_being_filled_in(path):
    validator = jsonschema.Draft202012Validator(spec_schema())
    validator.validate(yaml.safe_load(path.read_text()))
    for spec in load_specs(path, ["dataset.path=data"]):
        assert load_specs(spec.filled_in()) == [spec]
    validator.validate(spec.filled_in())
    assert not validator.is_valid(spec.filled_in() | {"descriptor": {"name": "ccp", "bit": 3}})


@pytest.mark.parametrize("kind", ["descriptor", "classifier", "protocol"])
def test_every_stage_lists_its_keys_and_takes_its_defaults_as_typed(kind):
    for name in BUILT_IN[kind]:
        stage = registered(kind, name)
        listed, defaults = ridgevein("list", name).stdout, stage.model_construct()
        for key, value in defaults.model_dump(mode="json").items():
            assert key in listed
            typed = load_one({}, [f"key={json.dumps(value)}"])["key"]
            rule = TypeAdapter(stage.model_fields[key].annotation)
            assert rule.validate_python(typed) == getattr(defaults, key), (name, key)
