import numpy as np
import pytest
import torch

from mmaad.ops.pyramid import Geometry, build_pyramid
from mmaad.ops.search import search_in


def clouds():
    rng = np.random.default_rng(0)
    yield from (rng.random((n, 3)) for n in (1, 2, 31, 700))
    yield rng.integers(0, 5, (400, 3)) / 4  # duplicates, ties, and points exactly on a ball's rim
    yield np.r_[rng.random((300, 3)) * [1, 1, 0], [[4000, 0, 0]]]


@pytest.fixture(params=[cloud.astype(np.float32) for cloud in clouds()], ids=lambda cloud: f"{len(cloud)} points")
def xyz(request):
    return request.param


def squared(a, b):
    return np.square(a[:, None] - b).sum(-1)


def test_farthest_points_equal_the_plain_loop(xyz, device):
    count, picks = max(1, len(xyz) // 2), [0]
    while len(picks) < count:
        gap = squared(xyz, xyz[picks]).min(1)
        gap[picks] = -1
        picks.append(gap.argmax())
    assert search_in(torch.tensor(xyz, device=device)).farthest(count).tolist() == picks


@pytest.mark.parametrize("radius", [0.05, 0.25, 3.0])
def test_a_ball_holds_the_first_hits_and_repeats_the_first(xyz, device, radius):
    query = np.r_[xyz[::3], [[50, 50, 50]]].astype(np.float32)
    hits = [np.flatnonzero(row < np.float32(radius) ** 2)[:8].tolist() or [0] for row in squared(query, xyz)]
    found = search_in(torch.tensor(xyz, device=device)).ball(torch.tensor(query, device=device), radius, 8)
    assert found.tolist() == [row + row[:1] * (8 - len(row)) for row in hits]


def test_nearest_equals_a_full_sort(xyz, device):
    query = np.random.default_rng(1).random((50, 3), np.float32)
    distance, index = search_in(torch.tensor(xyz, device=device)).nearest(torch.tensor(query, device=device), 3)
    distance, index, real, full = distance.cpu(), index.cpu().numpy(), min(3, len(xyz)), np.sqrt(squared(query, xyz))
    np.testing.assert_allclose(distance[:, :real], np.sort(full)[:, :real], rtol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(full, index, 1)[:, :real], distance[:, :real], rtol=1e-6)
    assert distance[:, real:].isinf().all()


@pytest.mark.parametrize("sampler", ["farthest", "grid"])
def test_a_packed_pyramid_never_links_two_clouds(device, sampler):
    sizes = [500, 1, 31, 2]
    geometry = Geometry(0.2, [4, 4, 4], 8, [True, True, True], sampler)
    pyramid = build_pyramid(torch.rand(sum(sizes), 3, device=device), sizes, geometry)
    cloud_of = [torch.arange(4).repeat_interleave(torch.tensor(level)).to(device) for level in pyramid.sizes]
    assert min(map(min, pyramid.sizes)) == 1
    for step, level in enumerate(pyramid.levels):
        fine, coarse = cloud_of[step : step + 2]
        assert torch.equal(pyramid.points(step)[level.centres], level.xyz)
        assert (fine[level.pool] == coarse[:, None]).all()
        assert (coarse[level.local] == coarse[:, None]).all()
        assert (coarse[level.up_index] == fine[:, None]).all()
        assert pyramid.pooling(step + 1).offsets.norm(dim=-1).max() < 1
        torch.testing.assert_close(level.up_weight.sum(1), torch.ones(len(fine), device=device))
