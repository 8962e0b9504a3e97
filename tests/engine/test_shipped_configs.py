import re
import zipfile

import miniatures
import numpy as np
import pytest
import torch
import yaml
from helpers import ROOT, as_flags, run_tool

import mmaad
from mmaad.cli.options import parse_settings
from mmaad.datasets.benchmarks import BENCHMARKS
from mmaad.datasets.benchmarks.cache import prepare
from mmaad.engine.configs import read_config
from mmaad.engine.resolve import resolve
from mmaad.registry import DATASETS, MODELS, build_part

CONFIGS = ROOT / "configs"
ON_BENCHMARKS = sorted(path for name in BENCHMARKS for path in CONFIGS.glob(f"[!_]*/*_{name}.py"))


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks")
    prepare(BENCHMARKS["s3dis"], miniatures.write_s3dis(folder / "1", "aadnet"), folder / "s3dis")
    prepare(BENCHMARKS["scannet"], miniatures.write_scannet(folder / "2", "aadnet"), folder / "scannet")
    run_tool("prepare", "semantickitti", miniatures.write_semantickitti(folder / "3"), folder / "semantickitti")
    return folder


def brief(path, caches):
    return {
        "data.root": str(caches / path.stem.split("_")[-1]),
        "data.crop": 1000,
        "train_cfg.max_epochs": 1,
        "train_dataloader.total_batch_size": 2,
        "train_dataloader.num_workers": 0,
        "train_dataloader.persistent_workers": False,
        "train_dataloader.dataset.repeats": 1,
    }


def train(path, options, folder):
    run_tool("train", path, "--work-dir", folder, *as_flags(options))
    checkpoint = folder / f"epoch_{options['train_cfg.max_epochs']}.pth"
    assert all(value.isfinite().all() for value in torch.load(checkpoint, weights_only=True)["state_dict"].values())
    return checkpoint


def score(capsys, path, checkpoint, options, *flags):
    capsys.readouterr()
    run_tool("test", path, checkpoint, "--work-dir", checkpoint.parent, *flags, *as_flags(options))
    return float(re.search(r"miou: ([\d.]+)", capsys.readouterr().out)[1])


@pytest.mark.parametrize("path", [p for p in ON_BENCHMARKS if p.parent.name != "less_is_more"], ids=lambda p: p.stem)
def test_a_benchmark_config_trains_and_tests(path, caches, tmp_path, capsys):
    options = brief(path, caches)
    if "sparse-unet" in path.stem and not torch.cuda.is_available():
        with pytest.raises(SystemExit):
            train(path, options, tmp_path)
        assert re.search("pip install spconv|needs a CUDA GPU", capsys.readouterr().err)
        return
    if "pseudo" in path.stem:
        options.update({"custom_hooks.1.start_epoch": 1, "custom_hooks.1.threshold": 0, "train_cfg.max_epochs": 2})
    checkpoint = train(path, options, tmp_path)
    assert any(tmp_path.glob("best_miou_epoch_*.pth"))
    assert 0 <= score(capsys, path, checkpoint, options) <= 100


@pytest.mark.parametrize(("name", "splits"), [("s3dis", "Area_[12346]"), ("scannet", "train")])
def test_less_is_more_runs_its_three_stages(name, splits, caches, tmp_path, capsys):
    first, third = (path for path in ON_BENCHMARKS if path.parent.name == "less_is_more" and name in path.stem)
    pretext, scans = train(first, brief(first, caches), tmp_path / "1"), sorted((caches / name).glob(splits))
    flags = ["--labels", tmp_path / "clicks.csv", "--clicks", 30, "--cfg-options", "scans_at_once=2"]
    run_tool("recommend", first.with_name("2_cross-scene_rooms.py"), pretext, "--scans", *scans, *flags)
    options = {**brief(third, caches), "data.labels": tmp_path / "clicks.csv"}
    dataset = build_part(DATASETS, resolve(read_config(third, options)).train_dataloader.dataset)
    assert 20 <= sum(np.sum(scene["pts_semantic_mask"] != 255) for scene in dataset.scenes) <= 30
    checkpoint = train(third, options, tmp_path / "3")
    options = {**options, "data.val_anchors": tmp_path / "clicks.csv", "data.val_splits": scans[0].name}
    assert 0 <= score(capsys, third, checkpoint, options) <= 100


@pytest.mark.parametrize(
    ("name", "entry"), [("scannet", "scene0707_00.txt"), ("semantickitti", "sequences/11/predictions/000000.label")]
)
def test_protocols_and_submissions_agree_with_predict(name, entry, caches, tmp_path, capsys):
    path = CONFIGS / f"aadnet/pointnext-l_aadnet_{name}.py"
    options = {**brief(path, caches), "model.backbone.width": 8, "train_dataloader.dataset.repeats": 8}
    checkpoint, codes = train(path, options, tmp_path), BENCHMARKS[name].codes
    mmaad.predict(checkpoint, [caches / name / "val", caches / name / "test"], tmp_path / "out")
    expected = mmaad.evaluate(tmp_path / "out", caches / name / "val", classes=codes).miou
    assert score(capsys, path, checkpoint, options, "--no-passes") == pytest.approx(expected, abs=0.01)
    assert score(capsys, path, checkpoint, options, "--passes", "--tta") == pytest.approx(expected, abs=10)
    run_tool(
        "test",
        path,
        checkpoint,
        "--no-passes",
        "--submission",
        tmp_path / "s.zip",
        "--work-dir",
        tmp_path,
        *as_flags(options),
    )
    content = zipfile.ZipFile(tmp_path / "s.zip").read(entry)
    written = np.array(content.split(), int) if name == "scannet" else np.frombuffer(content, "<u4")
    (scene,) = (caches / name / "test").iterdir()
    np.testing.assert_array_equal(written, np.load(tmp_path / "out" / scene.name)["classification"])


def readme_options():
    for folder in ("aadnet", "less_is_more"):
        for text in dict.fromkeys(
            re.findall(r"`((?:data|model)\.\S+=[^`]+)`", (CONFIGS / folder / "README.md").read_text())
        ):
            stage = "1_pointnet2_upsampling" if "model.head" in text else "3_pointnext-l_label-attention_lads"
            yield CONFIGS / folder / f"{'pointnext-l_aadnet' if folder == 'aadnet' else stage}_s3dis.py", text


@pytest.mark.parametrize(("path", "text"), list(readme_options()), ids=lambda value: getattr(value, "stem", value))
def test_each_option_in_the_readmes_changes_a_run_that_works(path, text, caches):
    options = {**brief(path, caches), **({"data.rate": 0.01} if path.stem.startswith("3") else {})}
    config = resolve(read_config(path, {**options, **parse_settings(text.split())}))
    assert config.to_dict() != resolve(read_config(path, options)).to_dict()
    sample, model = build_part(DATASETS, config.train_dataloader.dataset)[0], build_part(MODELS, config.model)
    losses = model({"points": [sample["inputs"]["points"]]}, [sample["data_samples"]], mode="loss")
    assert sum(losses.values()).isfinite()


def test_a_misspelt_key_is_refused(caches):
    with pytest.raises(mmaad.InputError, match=r"data\.rates: is not a setting"):
        resolve(read_config(ON_BENCHMARKS[0], {"data.rates": 0.1}))


def test_the_model_index_names_real_configs():
    for name in yaml.safe_load((ROOT / "model-index.yml").read_text())["Import"]:
        assert all((ROOT / model["Config"]).is_file() for model in yaml.safe_load((ROOT / name).read_text())["Models"])


def test_the_tools_that_look_inside(caches, tmp_path, capsys):
    path = CONFIGS / "aadnet/pointnext-l_aadnet_s3dis.py"
    options = {**brief(path, caches), "model.backbone.width": 8, "data.voxel_size": 0.5}
    run_tool("train", path, "--work-dir", tmp_path, "--tensorboard", *as_flags(options))
    assert any(tmp_path.rglob("events.out.tfevents.*"))
    survivors = []
    for level in ("label", "random"):
        capsys.readouterr()
        flags = as_flags({**options, "data.point_level": level, "train_dataloader.dataset.pipeline.0.pad": False})
        run_tool("browse_pipeline", path, "-o", tmp_path / "fed.png", *flags)
        survivors.append(float(re.search(r"1\. LaDS +\S+ +(\S+)", capsys.readouterr().out)[1]))
    assert 38 >= survivors[0] > 1.5 * survivors[1]
    flags = ["--rates", 0.01, 0.2, "--clusters", 1, "--crops", 4, "-o", tmp_path / "gradients.png"]
    run_tool("analyse_gradients", path, tmp_path / "epoch_1.pth", *flags, *as_flags(options))
    rows = {
        row[0]: np.array(row[2:], float)
        for row in map(str.split, capsys.readouterr().out.splitlines())
        if row[1:2] == ["none"]
    }
    assert rows["M"][0] == rows["M"][2] == 0 < rows["1"][0] and rows["M"][1] > 5 * rows["M"][3]
    assert (tmp_path / "fed.png").exists() and (tmp_path / "gradients.png").exists()
