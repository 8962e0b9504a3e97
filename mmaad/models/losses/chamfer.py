"""The Chamfer distance."""

from torch import Tensor

from mmaad.ops.search import search_in


def chamfer_distance(a: Tensor, b: Tensor) -> Tensor:
    """Less Is More's Eq. 2 for clouds (N, 3) and (M, 3): squared distances to the nearest, averaged each way, summed.

    Neighbours are found without gradient and only the matched pairs are differentiated, so no (N, M)
    matrix is formed.
    """

    def one_way(source: Tensor, target: Tensor) -> Tensor:
        nearest = search_in(target).nearest(source, 1)[1][:, 0].long()
        return (source - target.index_select(0, nearest)).square().sum(1).mean()

    a, b = a.float(), b.float()
    return one_way(a, b) + one_way(b, a)
