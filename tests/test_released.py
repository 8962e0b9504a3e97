"""Files of released format versions must open, whole, in every later release. Never regenerate them."""

import numpy as np
from helpers import ROOT, write_las, yard

import mmaad
from mmaad.datasets.labels import load_labels
from mmaad.io.files import find_scans

RELEASED = ROOT / "tests/released"


def test_a_version_1_model_file_predicts_as_it_did():
    xyz, _ = yard(seed=3, points=400)
    rng, model = np.random.default_rng(0), mmaad.load(RELEASED / "model-1.pth")
    channels = {
        "intensity": rng.integers(0, 900, 400),
        "rgb": rng.integers(0, 256, (400, 3)),
        "returns": rng.integers(1, 3, (400, 2)),
    }
    codes, confidence = model.predict(xyz, confidence=True, **channels)
    expected = np.loadtxt(RELEASED / "model-1-predictions.txt")
    assert model.classes == {2: "ground", 5: "tree", 6: "6"} and model.estimate.clicks.keys() == {"ground", "tree", "6"}
    assert np.mean(codes == expected[:, 0]) > 0.99 and np.median(abs(confidence - expected[:, 1])) < 1e-3


def test_a_version_1_click_file_gives_its_labels(tmp_path):
    xyz, truth = yard()
    labels = load_labels(find_scans(write_las(tmp_path / "yard.las", xyz)), RELEASED / "clicks-1.csv")
    rows, codes = labels.answers["yard.las"]
    assert labels.names == ["ground", "tree", "6"] and len(rows) == 30 and (codes == truth[rows]).all()
