"""The Triton kernels without a GPU. Triton reads its interpreter's switch when it is imported, so each runs apart."""

import os
from importlib.util import find_spec

import pytest
import torch
from helpers import ROOT, run

from mmaad.ops import edge_max, search

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="no Triton")
COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from mmaad.ops import edge_max_triton as kernels

kinds = dict(index="*i32", slots="*u8", queries="i32", channels="i32")
for kernel in (kernels.argmax_kernel, kernels.scatter_kernel):
    signature = {name: "constexpr" if name.isupper() else kinds.get(name, "*fp32") for name in kernel.arg_names}
    source = triton.compiler.ASTSource(kernel, signature, dict(K=32, **kernels.BLOCK))
    for architecture in (80, 90):
        compiled = triton.compile(source, target=GPUTarget("cuda", architecture, 32))
        print(f"sm_{architecture}" in compiled.asm["ptx"] and len(compiled.asm["cubin"]) > 0)
"""


@needs_triton
def test_under_the_interpreter_they_pass_the_fused_layers_tests():
    command = ["-m", "pytest", "-q", "-W", "error:mmaad's Triton", "-k", "triton", ROOT / "tests/ops/test_fused.py"]
    result = run(*command, env={**os.environ, "TRITON_INTERPRET": "1"})
    assert result.returncode == 0 and "passed" in result.stdout and "skipped" not in result.stdout, result.stdout


@needs_triton
def test_they_compile_for_sm_80_and_sm_90(tmp_path):
    result = run("-c", COMPILE, env={**os.environ, "TRITON_CACHE_DIR": str(tmp_path)})
    assert result.stdout.split() == ["True"] * 4, result.stderr


@needs_triton
@pytest.mark.parametrize("fault", ["wrong", "raises"])
def test_torch_takes_over_from_a_kernel_that_fails(fault, monkeypatch):
    from mmaad.ops import edge_max_triton

    def faulty(*given):
        z, slots = edge_max._argmax_in_torch(*given)
        return (z + 1, slots) if fault == "wrong" else 1 / 0

    given = torch.randn(9, 4), torch.randn(3, 4), torch.ones(4), torch.randint(9, (5, 2)).int(), torch.randn(5, 2, 3)
    expected = edge_max.edge_argmax(*given)
    monkeypatch.setattr(search, "uses_kernels", lambda tensor: False)
    monkeypatch.setattr(edge_max, "_suits_triton", lambda tensor: True)
    monkeypatch.setattr(edge_max, "_trusted", {})
    monkeypatch.setattr(edge_max_triton, "argmax", faulty)
    monkeypatch.setattr(edge_max_triton, "scatter", edge_max._scatter_in_torch)
    with pytest.warns(UserWarning, match="torch path is used"):
        torch.testing.assert_close(edge_max.edge_argmax(*given), expected)
