import copy

import pytest
import torch

from mmaad.models.aggregation import Aggregation
from mmaad.ops.interpolate import interpolate
from mmaad.ops.neighbourhood import Neighbourhood
from mmaad.ops.search import search_in


def twins(widths, device, **options):
    fused = Aggregation(widths, **options).to(device)
    for unit in [*fused.units, *(fused.delta or [])]:
        with torch.no_grad():
            unit.norm.weight.normal_()[::5] = 0  # negative and zero weights
            unit.norm.bias.normal_()
            unit.norm.running_mean.normal_()
    expanded = copy.deepcopy(fused)
    expanded.fused = False
    return fused, expanded


def edges_of(points, device, dtype=torch.float32):
    xyz = torch.rand(points, 3, device=device, dtype=dtype)
    return Neighbourhood(xyz, xyz[::3], search_in(xyz).ball(xyz[::3], 0.2, 16), 0.2)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("widths", "delta", "dtype", "tolerance"),
    [
        ([8, 37], False, torch.float32, 2e-5),
        ([5, 64], False, torch.float64, 1e-10),
        ([8, 16, 24], False, torch.float32, 2e-5),
        ([8, 16], True, torch.float64, 1e-10),
    ],
)
def test_fused_equals_expanded_in_output_gradients_and_statistics(device, training, widths, delta, dtype, tolerance):
    edges, features = edges_of(600, device, dtype), torch.randn(600, widths[0], device=device, dtype=dtype) + 1
    upstream, results = torch.randn(200, widths[-1], device=device), []
    for layer in twins(widths, device, position_encoding=delta):
        x = features.clone().requires_grad_()
        out = layer.to(dtype).train(training)(x, edges)
        out.backward(upstream)
        results.append([out, x.grad, *(p.grad for p in layer.parameters()), *layer.buffers()])
    for ours, theirs in zip(*results, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * max(1, theirs.abs().max().item()))


def test_statistics_survive_a_large_mean(device):
    edges, features = edges_of(600, device), torch.randn(600, 8, device=device) + 3000
    fused, expanded = twins([8, 16], device)
    torch.testing.assert_close(fused(features, edges), expanded(features, edges), rtol=0, atol=0.02)


def test_threads_do_not_change_the_result():
    edges, features, layer = edges_of(9000, "cpu"), torch.randn(9000, 8), twins([8, 64], "cpu")[0].eval()
    threads, results = torch.get_num_threads(), []
    for count in (1, 3):
        torch.set_num_threads(count)
        x = features.clone().requires_grad_()
        layer(x, edges).square().sum().backward()
        results.append(x.grad)
    torch.set_num_threads(threads)
    torch.testing.assert_close(*results)


def test_it_stays_in_float32_under_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert twins([8, 16], "cpu")[0](torch.randn(90, 8), edges_of(90, "cpu")).dtype == torch.float32


def test_interpolation_equals_a_gather(device):
    index, weight = torch.randint(20, (90, 3), device=device).int(), torch.rand(90, 3, device=device)
    coarse = torch.randn(20, 7, device=device, requires_grad=True)
    outputs = interpolate(coarse, index, weight), (coarse[index] * weight[..., None]).sum(1)
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), coarse) for out in outputs))
