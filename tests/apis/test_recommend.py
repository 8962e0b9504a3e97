import shutil

import laspy
import numpy as np
import pytest

import mmaad
from mmaad.io.clicks import ClickFile

SHORT = {"train_cfg.max_epochs": 1, "train_dataloader.batch_size": 2, "train_dataloader.dataset.samples": 2}


@pytest.mark.parametrize(("method", "recipe"), [("less-is-more", "less-is-more"), ("rounds", "default")])
def test_true_classes_change_neither_picks_nor_predictions(job, tmp_path, method, recipe):
    results = []
    for name, change in (("kept", np.array), ("wiped", np.zeros_like), ("permuted", np.random.permutation)):
        scans = shutil.copytree(job.scans, tmp_path / name / "scans")
        for path in scans.iterdir():
            las = laspy.read(path)
            las.classification = change(np.array(las.classification))
            las.write(path)
        clicks = shutil.copy(job.clicks, tmp_path / name)
        mmaad.recommend(scans, clicks, 20, method=method, cfg_options=SHORT if method == "less-is-more" else None)
        model = mmaad.train(scans, clicks, tmp_path / name / "m.pth", recipe=recipe, cfg_options=SHORT)
        outputs = mmaad.predict(model, scans, tmp_path / name / "out", anchors=clicks)
        results.append([path.read_bytes() for path in [tmp_path / name / "clicks.csv", *outputs]])
    assert results[0] == results[1] == results[2]


def test_rows_are_appended_open_and_never_repeat_a_point(job, tmp_path):
    path = tmp_path / "c.csv"
    shutil.copy(job.clicks, path)
    assert mmaad.recommend(job.scans, path, 5940, method="random") == 5940
    clicks = ClickFile.read(path).clicks()
    assert path.read_text().startswith(job.clicks.read_text())
    assert len({(click.scan, click.index) for click in clicks}) == 6000 and not any(c.answer for c in clicks[60:])


@pytest.mark.parametrize(("clicks", "method"), [(0, "random"), (6001, "random"), (None, "random"), (5, "best")])
def test_bad_requests_write_nothing(job, tmp_path, clicks, method):
    with pytest.raises(mmaad.InputError):
        mmaad.recommend(job.scans, tmp_path / "c.csv", clicks, method=method)
    assert not (tmp_path / "c.csv").exists()
