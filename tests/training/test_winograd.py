import pytest
import torch

from hepar.training.cascade.winograd import WinogradConv


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
@pytest.mark.parametrize("shape", [(2, 32, 4, 8, 12), (1, 48, 8, 4, 4), (2, 32, 4, 6, 6)])
def test_values_and_gradients_are_those_of_a_plain_convolution(shape, layout):
    torch.manual_seed(0)
    layer = WinogradConv(shape[1]).to(memory_format=layout)
    field = torch.randn(shape).to(memory_format=layout).requires_grad_()
    weights = torch.randn(shape)
    quick = layer(field)
    plain = torch.nn.functional.conv3d(field, layer.weight, padding=1)
    assert (quick.grad_fn.name() == plain.grad_fn.name()) == (shape[-1] % 4 > 0)
    found, expected = (
        (output, *torch.autograd.grad(output, (field, layer.weight), weights))
        for output in (quick, plain)
    )
    for a, b in zip(found, expected, strict=True):
        torch.testing.assert_close(a, b, rtol=0, atol=2e-4 * b.detach().std().item())
