"""The papers' specs, unchanged, on small synthetic trees with the official names."""

import itertools

import numpy as np
from commands import ROOT, metrics, rows, scores, sets, vein
from PIL import Image

from ridgevein.datasets.synthetic.databases import mark_synthetic
from ridgevein.datasets.synthetic.fingers import synthetic_finger
from ridgevein.datasets.synthetic.prints import synthetic_print
from ridgevein.io.images import write_image

NAMES = {
    "Biometrika": "{:03}.1TrrLidxBmk.png",
    "Italdata": "{:03}TRmdlItd.png",
    "CrossMatch": "{:07}_R1_2.bmp",
}


def test_make_tables(shell, tmp_path):
    mark_synthetic(tmp_path)
    for (sensor, name), subject, live in itertools.product(NAMES.items(), range(12), (True, False)):
        split = f"Testing/{sensor}Test" if subject % 2 else f"Training/{sensor}Train"
        path = (
            tmp_path
            / "livdet"
            / split
            / ("Live" if live else "Spoof/WoodGlue")
            / name.format(subject)
        )
        write_image(path, synthetic_print(len(sensor), subject, 0, live, (176, 200)))
    for subject, shot in itertools.product(range(1, 11), range(1, 7)):
        path = tmp_path / f"polyu/FingerVein/{subject}/f1/1/{subject}_{shot}_f1_1.bmp"
        write_image(path, synthetic_finger(0, subject, shot))

    text = shell(f"python '{ROOT}/scripts/tables.py'", tmp_path, LIVDET2013="livdet", POLYU="polyu")
    liveness, veins = (
        rows(tmp_path / "runs" / name / "table.csv") for name in ("livdet2013", "polyu")
    )
    assert [row["Method"] for row in liveness] == [
        *("WLD", "LBP", "MLPQ", "WLD+MLPQ", "LBP+MLPQ", "Pore analysis", "HIG"),
        *("CCP 1x8", "CCP 4x6", "CCP 2x8", "CCP 8x6", "UniNap1 (quoted)"),
    ]
    assert all(row["Average quoted"] for row in liveness)
    assert float(liveness[1]["Average"]) > 0.6
    assert [(row["Method"], row["TPR quoted"]) for row in veins] == [
        ("SIFT", "0.82"),
        ("LEBP", "0.83"),
        ("SIFT+LEBP", "0.94"),
    ]
    assert text.count("synthetic data") == 8
    assert "difference" not in text
    assert "livdet.org" in shell(
        f"! python '{ROOT}/scripts/tables.py' 2>&1", tmp_path, LIVDET2013="", POLYU=""
    )


def test_the_vein_papers_method_end_to_end(fingers, tmp_path):
    arguments = [
        "recognize",
        ROOT / "configs/sift-lebp.yaml",
        *sets("dataset.layout=sdumla", f"dataset.path={fingers}"),
    ]
    text = vein(
        *arguments, "--out", tmp_path / "a", "--contact-sheet", tmp_path / "sheet.png"
    ).stdout
    vein(*arguments, "--out", tmp_path / "b", "--jobs", 1)
    assert scores(tmp_path / "a") == scores(tmp_path / "b")
    table, found = rows(tmp_path / "a/scores.csv"), metrics(tmp_path / "a")
    assert (
        ",".join(table[0])
        == "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score,fold"
    )
    genuine = np.array([row["probe_subject_id"] == row["bio_ref_subject_id"] for row in table])
    accepted = np.array(scores(tmp_path / "a")) >= found["threshold"]
    assert (len(table), genuine.sum()) == (24 * 12, 24)
    assert (found["tpr"], found["fpr"]) == (accepted[genuine].mean(), accepted[~genuine].mean())
    assert found["tpr"] > 0.5 > 0.1 > found["fpr"]
    assert "used 12 fingers" in " ".join(text.split())
    assert np.asarray(Image.open(tmp_path / "sheet.png").convert("L")).std() > 50
