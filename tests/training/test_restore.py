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

NETWORKS = {
    "coarse": lambda: CoarseNetwork(Recipe.coarse_widths),
    "fine": lambda: FineNetwork(Recipe.fine_widths, 3, use_context=False),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_restored_network_computes_what_its_graph_does(abdomen, name):
    scan = abdomen[0].upright()
    hu = resample(scan, scan.grid.lattice((8, 10, 10), 1, (48, 64, 64)), (-160, 240)).array[None]
    inputs = {"hu": hu, "liver_hu": np.float32([110]), "context": hu}
    tensors = [torch.from_numpy(value) for value in inputs.values()][: 1 if name == "coarse" else 3]
    graph, network = read_model(PACKAGED_MODEL, "cascade").parts[f"{name}.onnx"], NETWORKS[name]()
    restore(network, lambda: network(*tensors), (1, graph))
    expected = Network(graph, 1, "cpu")(**inputs)[0]
    assert expected.mean() > 0.05
    for training in (False, True):  # On this batch, its own statistics are the stored ones.
        found = network.train(training)(*tensors)[0].detach().numpy()
        assert np.abs(found - expected).mean() < 0.006  # The graph rounds to 8 bits.


@pytest.mark.parametrize("blocks", [False, True])
def test_a_graph_is_restored_with_its_kernels_plain_or_in_blocks(blocks):
    torch.manual_seed(0)
    hu = torch.rand(1, 48, 48, 48) * 400 - 160
    network, restored = (CoarseNetwork((8, 8, 8, 8)) for _ in range(2))
    network(hu)  # Gives each norm statistics of its own.
    expected = network.eval().raw(hu)[0]
    if blocks:
        use_blocks(network.unet)
    graph = to_onnx(network, [{"hu": hu}], ["probability", "pose"])
    restore(restored, lambda: restored(hu), (1, graph))
    assert (restored.raw(hu)[0] - expected).abs().max() < 0.02 * expected.abs().max()


def test_two_graphs_are_averaged_in_their_shares():
    torch.manual_seed(0)
    hu = torch.rand(1, 48, 48, 48) * 400 - 160
    network, restored = (CoarseNetwork((8, 8, 8, 8)) for _ in range(2))
    network(hu)
    graphs, before = [], network.eval().raw(hu)[0]
    for share, shift in ((0.75, 0), (0.25, 4)):
        network.unet.head.bias.data += shift
        graphs.append((share, to_onnx(network, [{"hu": hu}], ["probability", "pose"])))
    restore(restored, lambda: restored(hu), *graphs)
    assert (restored.raw(hu)[0] - before - 1).abs().max() < 0.05


def test_other_widths_are_refused():
    graph = read_model(PACKAGED_MODEL, "cascade").parts["coarse.onnx"]
    with pytest.raises(ModelError, match="other widths"):
        restore(CoarseNetwork((8, 8, 8, 8)), lambda: None, (1, graph))
