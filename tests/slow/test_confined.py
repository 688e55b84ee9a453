"""Commands on a disk that is really full or read-only, and under a cap on memory."""

import os
import resource
import shutil
import subprocess

import pytest
from commands import start
from PIL import Image

# As root of a namespace of its own, a process may mount a small disk that no other sees.
PRIVATE = ["unshare", "--user", "--map-root-user", "--mount"]
MEMORY_CAP = 2**30


@pytest.fixture
def mounting(shell, tmp_path):
    trial = [*PRIVATE, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this system allows no private mounts")
    (tmp_path / "disk").mkdir()

    def run(script, **variables):
        return shell(
            f'{" ".join(PRIVATE)} bash -euc "$SCRIPT"', tmp_path, SCRIPT=script, **variables
        )

    return run


def test_a_full_disk_loses_nothing_and_a_rerun_agrees(mounting, print_spec, fingers):
    script = """
        mount -t tmpfs -o size=4m none disk
        write() {
            ccp train "$SPEC" --model "$1/model" --set seed=$2 && echo trained || echo $?
            ccp eval "$SPEC" --out "$1/run" --set seed=$2 >/dev/null && echo run || echo $?
            vein enroll "$1/gallery" $2 "$FINGERS/00$2" >/dev/null && echo enrolled || echo $?
        }
        write disk 1 >/dev/null
        cp -r disk before
        cat /dev/zero >disk/filler || true
        write disk 2 >statuses 2>messages
        rm disk/filler
        diff -r before disk
        write disk 2 >/dev/null
        write before 2 >/dev/null
        cmp before/model disk/model
        cmp before/run/scores.csv disk/run/scores.csv
        cat statuses messages
        vein list disk/gallery
    """
    lines = mounting(script, SPEC=print_spec, FINGERS=fingers).splitlines()
    assert lines[:3] == ["3"] * 3
    assert sum(line.startswith("error: disk/") for line in lines) == 3
    assert lines[-2:] == ["1,6", "2,6"]


def test_a_database_a_model_and_a_gallery_work_on_a_read_only_mount(
    mounting, print_spec, prints, model, fingers
):
    script = """
        mount -t tmpfs none disk
        cp -r "$PRINTS" disk/prints
        cp "$MODEL" disk/model
        vein enroll disk/gallery ada "$FINGERS/001"
        mount -o remount,ro,bind disk
        ccp eval "$SPEC" --set dataset.path=disk/prints --model disk/model --out run
        vein verify disk/gallery ada "$FINGERS/001/left/index_1.png"
        ccp eval "$SPEC" --out disk/run 2>&1 || echo $?
    """
    output = mounting(script, SPEC=print_spec, PRINTS=prints, MODEL=model, FINGERS=fingers)
    assert output.endswith("error: disk/run: cannot be written (Read-only file system)\n2\n")


def refusal_under_the_cap(*command):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    process = start(*command, preexec_fn=cap)
    message = process.communicate()[1]
    assert process.returncode == 2, message
    return message


def test_a_huge_image_is_refused_before_it_is_decoded(model, tmp_path):
    Image.new("1", (13_000, 13_000)).save(tmp_path / "large.png")
    Image.new("1", (40_000, 40_000)).save(tmp_path / "huge.tif", compression="group4")
    for name in ("large.png", "huge.tif"):
        assert "pixels" in refusal_under_the_cap("ccp", "predict", model, tmp_path / name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "100,000 values",
        ),
        ("seed: " + "[" * 100_000, "20 levels"),
        (
            "matrix:\n" + "".join(f"  k{n}: {list(range(100))}\n" for n in range(9)),
            "the limit is 10,000",
        ),
    ],
    ids=["aliases", "nesting", "matrix"],
)
def test_a_spec_past_a_limit_is_refused(tmp_path, text, cause):
    (spec := tmp_path / "spec.yaml").write_text(text)
    assert cause in refusal_under_the_cap("ridgevein", "run", spec, "--out", tmp_path / "out")


def test_a_huge_file_of_another_kind_is_refused_unread(tmp_path):
    (path := tmp_path / "video").touch()
    os.truncate(path, 8 * MEMORY_CAP)
    for command in (
        ["ridgevein", "check", path],
        ["ridgevein", "metrics", path],
        ["ccp", "predict", path, path],
        ["vein", "list", path],
    ):
        assert str(path) in refusal_under_the_cap(*command)
