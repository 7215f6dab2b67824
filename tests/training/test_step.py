"""The training step suits a GPU. No test here needs one."""

import numpy as np
import pytest
import torch
from panels import panel_of, rich_panel, weekly_sales
from torch.utils._python_dispatch import TorchDispatchMode

from deepshift import NetworkModule
from deepshift.data.days.panel import Covariate
from deepshift.training.architectures import NETWORKS
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.windows import Windows


def module_and_batch(name, panel, device="cpu"):
    module = NetworkModule(name, members=2, hidden=8, context=3, dropout=0.1)
    module.adapt(SalesDataModule(panel, 2, validation_days=0, test_days=0), "fit")
    layout = module.to(device).layout
    cells = torch.tensor([[[0, 1]] * 2, [[20, 30]] * 2], device=device)
    return module, Windows(panel, layout, module.recipe).to(device)(*cells, panel.days)


class Operations(TorchDispatchMode):
    """Counts all but views, which launch no kernel."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += not (operation.is_view or operation is torch.ops.aten._unsafe_view.default)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_never_reads_a_value_back(name):
    """Meta tensors have no values, so a host sync or a data-dependent shape would raise."""
    module, batch = module_and_batch(name, rich_panel(), "meta")
    optimizer = module.configure_optimizers()["optimizer"]
    for _ in range(2):
        module.loss(batch).sum().backward()
        optimizer.step()
    assert [block.flat.weights.is_meta for block in optimizer.blocks] == [True]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["mlp", "rnn", "lstm", "gru-plus", "tft"])
def test_the_loss_traces_as_one_graph(name):
    module, batch = module_and_batch(name, rich_panel())
    torch.compiler.reset()
    traced = torch.compile(module.eval().loss, backend="eager", fullgraph=True)
    torch.testing.assert_close(traced(batch), module.loss(batch))


@pytest.mark.parametrize("name", ["gru", "tft"])
def test_more_variables_mean_no_more_operations(name):
    def operations(variables):
        values = np.random.default_rng(0).integers(0, 3, (2, 50)).astype(np.float32)
        known = {f"real{i}": Covariate(values) for i in range(variables)}
        known |= {f"code{i}": Covariate(values, ("a", "b", "c")) for i in range(variables)}
        module, batch = module_and_batch(name, panel_of(weekly_sales(2, 50), known=known))
        with Operations() as counted:
            module.loss(batch).sum().backward()
        return counted.count

    assert operations(2) == operations(12)


def test_a_lone_tfts_step_keeps_to_its_budget_of_operations():
    """Those of `tft-small` in scripts/bench_train.py. On a GPU their number sets the speed."""
    values = np.random.default_rng(0).random((1, 80), np.float32)
    panel = panel_of(weekly_sales(1, 80), known={f"k{i}": Covariate(values) for i in range(18)})
    module = NetworkModule(
        "tft", members=1, hidden=32, embedding=32, features="none", target="actual"
    )
    module.adapt(SalesDataModule(panel, validation_days=0, test_days=0), "fit")
    cells = torch.tensor([[[0] * 16], [[40] * 16]])
    batch = Windows(panel, module.layout, module.recipe)(*cells, panel.days)
    with Operations() as counted:
        module.loss(batch).sum().backward()
    assert counted.count <= 389
