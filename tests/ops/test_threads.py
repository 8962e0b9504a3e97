import os
import shutil
import threading

import pytest
import torch
from helpers import ROOT, run

from mmaad.ops.threads import side_by_side, thread_count, thread_map, two_at_a_time


@pytest.mark.parametrize("spread", [thread_map, two_at_a_time])
def test_results_keep_their_order_and_failures_arrive(spread):
    threads = torch.get_num_threads()
    assert spread(lambda n: sum(thread_map(abs, range(n))), range(40)) == [n * (n - 1) // 2 for n in range(40)]
    with pytest.raises(ZeroDivisionError):
        spread(lambda n: 1 / (n - 7), range(40))
    assert torch.get_num_threads() == threads


def test_one_torch_thread_means_one_thread(request):
    request.addfinalizer(lambda threads=torch.get_num_threads(): torch.set_num_threads(threads))  # noqa: B008
    torch.set_num_threads(1)
    used = [
        *thread_map(lambda _: threading.get_ident(), range(9)),
        *side_by_side(threading.get_ident, threading.get_ident),
    ]
    assert thread_count() == 1 and set(used) == {threading.get_ident()}


def test_kernels_are_cached_when_the_install_cannot_be_written(tmp_path):
    shutil.copytree(ROOT / "mmaad", tmp_path / "mmaad", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "mmaad/ops/__pycache__").touch()  # no account can make this folder now
    script = "import numpy, mmaad.ops.voxels as v; v.coordinate_hash(numpy.zeros((1, 3)))\n"
    script += "print(len(v._hash_rows.stats.cache_hits))"
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    assert [run("-c", script, cwd=tmp_path, env=environment).stdout.strip() for _ in range(2)] == ["0", "1"]
