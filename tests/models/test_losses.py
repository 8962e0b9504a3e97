from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F

from mmaad.engine.hooks import AsyncTrainingHook
from mmaad.models import MDEATLoss, PartialCrossEntropyLoss


@pytest.mark.parametrize("phase", ["weighted", "penalty", "plain"])
@pytest.mark.parametrize(("divisor", "count"), [("labelled", 3), ("all", 5)])
def test_value_and_gradient_follow_equation_7(phase, divisor, count):
    logits, labels = torch.randn(5, 4, requires_grad=True), torch.tensor([1, 13, 0, 13, 3])
    loss = MDEATLoss(entropy_weight=0.3, label_smoothing=0.1, divisor=divisor)
    loss.phase, known = phase, labels != 13
    plain = F.cross_entropy(logits[known], labels[known], reduction="none", label_smoothing=0.1)
    entropy = torch.distributions.Categorical(logits=logits[known]).entropy()
    expected = {"weighted": entropy.detach() * plain, "penalty": plain + 0.3 * entropy, "plain": plain}[
        phase
    ].sum() / count
    found = loss(logits, labels, ignore_index=13)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(value, logits) for value in (found, expected)))


def test_batched_logits_and_weights_equal_packed_ones():
    logits, labels, weight = torch.randn(2, 4, 9), torch.randint(5, (2, 9)), torch.rand(2, 9)
    loss = MDEATLoss(class_weight=[1, 2, 3, 4])
    packed = loss(logits.transpose(1, 2).flatten(0, 1), labels.flatten(), weight.flatten(), ignore_index=4)
    torch.testing.assert_close(loss(logits, labels, weight, ignore_index=4), packed)


@pytest.mark.parametrize("loss", [MDEATLoss(), PartialCrossEntropyLoss()])
def test_a_batch_without_labels_gives_zero_and_zero_gradients(loss):
    logits = torch.randn(6, 3, requires_grad=True)
    value = loss(logits, torch.full((6,), 255))
    value.backward()
    assert value == 0 and (logits.grad == 0).all()


def test_the_hook_gives_the_papers_phases_to_any_model():
    model, penalised = torch.nn.ModuleDict({"deep": torch.nn.Sequential(MDEATLoss())}), []
    assert model["deep"][0].phase == "weighted"
    for epoch in range(100):
        AsyncTrainingHook().before_train_epoch(SimpleNamespace(model=model, epoch=epoch))
        penalised += [epoch] * (model["deep"][0].phase == "penalty")
    assert penalised == [tens + unit for tens in range(50, 100, 10) for unit in range(5)]
    assert [AsyncTrainingHook(3, 2, "plain").phase(k) for k in (2, 3, 4, 5)] == [
        "plain",
        "penalty",
        "penalty",
        "weighted",
    ]
