import numpy as np
import pytest

from mmaad.ops.voxels import group_voxels, voxel_representatives


@pytest.fixture(params=range(3))
def xyz(request):
    return np.r_[np.random.default_rng(request.param).normal(size=(2000, 3)), [[3e6, 0, -9e5]]].astype(np.float32)


def test_groups_are_those_of_sorting_the_cells(xyz):
    voxels, cells = group_voxels(xyz, 0.5), np.floor(xyz / 0.5).astype(int)
    assert len(voxels) == len(np.unique(cells, axis=0))
    assert (voxels.cells[voxels.member_of] == cells).all()
    starts, members = voxels.members()
    assert (voxels.member_of[members] == np.repeat(np.arange(len(voxels)), np.diff(starts))).all()
    number = {tuple(cell): n for n, cell in enumerate(voxels.cells)}
    assert voxels.adjacent(np.array([[1, 0, -1]]))[:, 0].tolist() == [
        number.get((x + 1, y, z - 1), -1) for x, y, z in voxels.cells
    ]


def test_representatives_and_their_order_ignore_the_order_of_the_input(xyz):
    order = np.argsort(xyz[:, 0])
    (chosen, inverse), (chosen_sorted, inverse_sorted) = (voxel_representatives(c, 0.5) for c in (xyz, xyz[order]))
    assert (xyz[chosen] == xyz[order][chosen_sorted]).all()
    assert (inverse[order] == inverse_sorted).all()
    assert (np.floor(xyz[chosen][inverse] / 0.5) == np.floor(xyz / 0.5)).all()
