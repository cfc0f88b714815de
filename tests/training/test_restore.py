import numpy as np
import pytest
import torch

from hepar.errors import ModelError
from hepar.methods.cascade.method import PACKAGED_MODEL
from hepar.methods.modelfile import read_model
from hepar.methods.runtime import Network
from hepar.resample import resample
from hepar.training.cascade.blocks import use_blocks
from hepar.training.cascade.networks import CoarseNetwork, FineNetwork
from hepar.training.cascade.recipe import Recipe
from hepar.training.cascade.restore import restore
from hepar.training.export import to_onnx

PACKAGED = read_model(PACKAGED_MODEL, "cascade")
RECIPE = Recipe(**PACKAGED.training["recipe"])
NETWORKS = {
    "coarse": lambda: CoarseNetwork(RECIPE.coarse_widths),
    "fine": lambda: FineNetwork(RECIPE.fine_widths, 3, False, RECIPE.extra_blocks),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_restored_network_computes_what_its_graph_does(abdomen, name):
    scan = abdomen[0].upright()
    hu = resample(scan, scan.grid.lattice((8, 10, 10), 1, (48, 64, 64)), (-160, 240)).array[None]
    inputs = {"hu": hu, "liver_hu": np.float32([110]), "context": hu}
    tensors = [torch.from_numpy(value) for value in inputs.values()][: 1 if name == "coarse" else 3]
    graph, network = PACKAGED.parts[f"{name}.onnx"], NETWORKS[name]()
    restore(network, graph, lambda: network(*tensors))
    expected = Network(graph, 1, "cpu")(**inputs)[0]
    assert expected.mean() > 0.05
    for training in (False, True):  # On this batch, its own statistics are the stored ones.
        found = network.train(training)(*tensors)[0].detach().numpy()
        assert np.abs(found - expected).mean() < 0.003


@pytest.mark.parametrize("blocks", [False, True])
def test_a_graph_is_restored_with_its_kernels_plain_or_in_blocks(blocks):
    torch.manual_seed(0)
    hu = torch.rand(1, 48, 48, 48) * 400 - 160
    network, restored = (CoarseNetwork((8, 8, 8, 8)) for _ in range(2))
    network(hu)  # Gives each norm statistics of its own.
    expected = network.eval().raw(hu)[0]
    if blocks:
        use_blocks(network.unet)
    restore(restored, to_onnx(network, [{"hu": hu}], ["probability", "pose"]), lambda: restored(hu))
    assert (restored.raw(hu)[0] - expected).abs().max() < 0.02 * expected.abs().max()


@pytest.mark.parametrize(("width", "extra_blocks"), [(16, 1), (8, 0), (8, 2)])
def test_other_widths_or_blocks_are_refused(width, extra_blocks):
    hu = torch.rand(1, 48, 48, 48)
    example = {"hu": hu, "liver_hu": torch.zeros(1), "context": hu}
    network = FineNetwork((8,) * 4, 3, True, 1)
    network(**example)
    graph = to_onnx(network, [example], ["probability"])
    with pytest.raises(ModelError, match="other widths, blocks"):
        restore(FineNetwork((width,) * 4, 3, True, extra_blocks), graph, lambda: None)
