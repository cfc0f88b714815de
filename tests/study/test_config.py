"""What is named, or simply works, before any training starts."""

import shutil
from pathlib import Path

import pytest
from support.studies import add_case

import hepar
from hepar.study import plan_study
from hepar.study.arms import Arm

DATA = '[data]\ndatasets = "set"\nfolds = 2\n'
ARM = '[[arm]]\nmethod = "context"\n'
BOTH = DATA + ARM
TABLE = BOTH + '[[table]]\ntitle = "T"\n'
FIGURE = BOTH + '[[figure]]\ntitle = "F"\nrows = "context"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("minuts = 3\n" + BOTH, "'minuts'. Did you mean minutes?"),
        (DATA + "minutes = 3\n" + ARM, "Move minutes above the first table"),
        (BOTH + "swep = {}", "Did you mean arm.sweep?"),
        (DATA + '[[arm]]\nmethod = "contxt"', "Did you mean context?"),
        (BOTH + "set = { roundz = 2 }", "no setting 'roundz'. Did you mean rounds?"),
        (BOTH + "sweep = { depth = [2, 99] }", "Arm 'context depth=99': Expected"),
        (BOTH + "sweep = { seed = [1.5] }", "whole number"),
        (BOTH + "sweep = { minutes = [0] }", "for minutes"),
        (BOTH + 'maps = ["apearance"]', "Did you mean appearance?"),
        (BOTH + 'maps = ["round3"]\nset = { rounds = 2 }', "no map 'round3'"),
        (BOTH + "packaged = true\nset = { depth = 2 }", "holds its settings"),
        (BOTH + "packaged = true\nseed = 1", "not trained"),
        (BOTH + 'model = "absent.hepar"', "Cannot read the model"),
        (BOTH + 'name = "a:b"', "colon"),
        (BOTH + ARM + "seed = 1", "Two arms are called 'context'"),
        (DATA + '[[arm]]\nmethod = "graph-cut"\npackaged = true', "learns nothing"),
        (
            DATA + '[[arm]]\nmethod = "chan-vese"\nset = { spacingmm = 1 }',
            "Did you mean spacing_mm?",
        ),
        (DATA, "no arms"),
        (TABLE + 'rows = ["contest"]', "no row 'contest'. Did you mean context?"),
        (TABLE + 'rows = "context:wlak"', "Did you mean context:walk?"),
        (TABLE + 'rows = "context"\nreference = "context:round*"', "several rows"),
        (TABLE + 'rows = "context"\nmetrics = "dise"', "Did you mean dice?"),
        (FIGURE + 'kind = "curve"', "lacks setting"),
        (FIGURE + 'kind = "curve"\nsetting = "dept"', "Did you mean depth?"),
        (FIGURE + 'kind = "dots"\nplanes = "coronal"', "takes no planes"),
        (FIGURE + 'kind = "maps"\nscans = "c100"', "Did you mean c10?"),
        (BOTH + "[published.contxt]\ndice = 0.9", "Did you mean context?"),
        (BOTH + "[published.context]\ndice = 97.3", "Divide by 100"),
        (BOTH + "[published.context]\ndice = [1, 0, 0]", "[mean, SD]"),
        ('include = "sbbs-papr"\n' + BOTH, "Did you mean sbbs-paper?"),
        (BOTH.replace("2", "6"), "6 folds need as many people, and the scans are of 5"),
        (BOTH.replace("folds = 2", 'test = "set"'), "datasets and folds"),
        (DATA + 'exclude = "x*"\n' + ARM, "matches no case"),
        ('[data]\ntest = "set"\n' + ARM, "needs scans to train on"),
        ('[data]\ntrain = "set"\ntest = "set"\n' + ARM, "are the same scan"),
        ("[data", "not TOML"),
    ],
)
def test_a_mistake_is_named(study, cubes, text, cause):
    result = study(text, "--check")
    assert result.exit_code == 1 and cause in result.stderr
    assert len(result.stderr.splitlines()) <= 2


def test_an_unpaired_scan_is_named(study, cubes, out):
    (cubes / "labels" / "c9.nii").unlink()
    assert "c9.nii" in study(BOTH).stderr and not out.exists()


def test_a_person_on_both_sides_is_refused(study, cubes, tmp_path):
    add_case(tmp_path / "more", "late", 0, (9, 9, 9))
    (tmp_path / "more" / "cases.csv").write_text("case;patient\nlate;ann\n")
    result = study('[data]\ntrain = "set"\ntest = "more"\n' + ARM)
    assert "c7 trains and late tests, but both are of ann" in result.stderr


def test_a_file_as_people_type_it_reads_like_a_clean_one(study, cubes):
    typed = DATA.replace("folds", "Folds") + '[arm]\nMETHOD = " CONTEXT "\nsweep.Seed-Margin = 0.2'
    listed = study(typed, "--check", encoding="utf-8-sig").stdout
    assert listed == study(BOTH + "sweep = { seed_margin = [0.2] }", "--check").stdout
    assert listed.startswith("context seed_margin=0.2, fold 1: to train")


def test_folds_follow_the_seed_and_not_the_path(cubes, tmp_path, out):
    def held_out(seed, **choices):
        (tmp_path / "s.toml").write_text(f"seed = {seed}\n{BOTH}")
        folds = plan_study(tmp_path / "s.toml", out, folds=3, **choices).plan.folds
        return [sorted(scan.case.name for scan in fold.test) for fold in folds]

    shutil.copytree(cubes, tmp_path / "elsewhere" / "set")
    assert held_out(1) == held_out(1, data=tmp_path / "elsewhere") != held_out(2)


def test_a_ready_made_study_takes_lits_as_downloaded(cli, cubes, tmp_path, out):
    (tmp_path / "lits" / "batch 1").mkdir(parents=True)
    for n in range(6, 12):
        for kind, name in (("images", "volume"), ("labels", "segmentation")):
            (cubes / kind / f"c{n}.nii").rename(tmp_path / "lits" / "batch 1" / f"{name}-{n}.nii")
    assert "--data" in cli("study", "sbbs-paper", "-o", out).stderr
    words = "-o", out, "--data", tmp_path / "lits", "--check"
    assert "10 folds need" in cli("study", "sbbs-paper", *words).stderr
    words += "--folds", 3, "--minutes", 2
    assert "6 to train, with budgets of 12 min" in cli("study", "context-paper", *words).stdout
    # Of the 14 learned arms, those with a patch of 32 and a θ of 0.5 are the main one.
    assert "36 to train, with budgets of 72 min" in cli("study", "sbbs-paper", *words).stdout
    assert not out.exists()


def test_the_benchmark_study_is_sound(tmp_path, out):
    for seed, name in enumerate(("train", "test", "external")):
        add_case(tmp_path / name, name, seed, (9, 9, 9))
    config = Path(__file__).parents[2] / "benchmarks" / "study.toml"
    plan = plan_study(config, out, data=tmp_path).plan
    assert plan.reported_sets == ["all", "test", "external"]
    assert {arm.minutes for arm in plan.arms if arm.trained} == {2.5, 60}


@pytest.mark.parametrize("method", ["cascade", "context", "graph-cut"])
def test_the_maps_that_a_study_accepts_are_those_that_the_method_gives(method, abdomen):
    arm = Arm(name="", method=method, changes={}, settings={}, scored_maps=(), trained=False)
    assert set(arm.maps) == set(hepar.segment(abdomen[0], method, threads=1).working_maps)


def test_a_stored_cascade_job_keeps_its_name(cubes, tmp_path, out):
    def name(changes=""):
        (tmp_path / "s.toml").write_text(f'{DATA}[[arm]]\nmethod = "cascade"\n{changes}')
        return plan_study(tmp_path / "s.toml", out).plan.arms[0].recipe

    assert name() == "238644aa94ef3dbdf9a2" != name("set = { distortion_share = 0.5 }")
