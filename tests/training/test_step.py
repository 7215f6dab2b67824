"""The training step suits a GPU. Only the last tests here need one."""

import numpy as np
import pytest
import torch
from panels import panel_of, rich_panel, weekly_sales
from torch.utils._python_dispatch import TorchDispatchMode

from deepshift.data.days.panel import Covariate
from deepshift.models.network import NetworkForecaster
from deepshift.training import cuda_graph
from deepshift.training.datamodule import Batch
from deepshift.training.module import NetworkModule
from deepshift.training.recipe import NETWORKS, complete, recipe_of
from deepshift.training.windows import Windows

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def module_and_batch(name, panel, device="cpu"):
    settings = complete({"name": name, "members": 2, "hidden": 8, "context": 3, "dropout": 0.1})
    layout = recipe_of(settings).layout(2).fit(panel)
    module = NetworkModule(settings, layout.state(), "2023-01-01").to(device)
    cells = torch.tensor([[[0, 1]] * 2, [[20, 30]] * 2], device=device)
    return module, Batch(Windows(panel, layout, module.recipe).to(device), cells, panel.days)


class Operations(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += 1
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_never_reads_a_value_back(name):
    """Meta tensors have no values, so a host sync or a data-dependent shape would raise."""
    module, batch = module_and_batch(name, rich_panel(), "meta")
    optimizer = module.configure_optimizers()
    optimizer.collect(module.loss(batch).sum())
    optimizer.step()
    assert optimizer.weights.is_meta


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


def on_gpu(name, precision="32-true", **settings):
    network = NetworkForecaster(name, **{"epochs": 3, "epoch_steps": 5, "members": 2} | settings)
    network.session.trainer = {"accelerator": "cuda", "precision": precision}
    return network.fit(rich_panel(), 7)


def next_week(network):
    return network.predict(rich_panel(), np.array([140])).quantiles


@needs_gpu
@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("name", NETWORKS)
def test_cuda_graphs_train_as_eager_steps_do(name, members, monkeypatch):
    graphed = next_week(on_gpu(name, members=members, dropout=0.0))
    monkeypatch.setattr(cuda_graph, "WARM_UP", 10**9)
    np.testing.assert_allclose(graphed, next_week(on_gpu(name, members=members, dropout=0.0)), 1e-4)


@needs_gpu
@pytest.mark.parametrize("name", NETWORKS)
def test_a_gpu_trains_much_as_a_cpu_does(name):
    gpu = on_gpu(name, dropout=0.0)
    cpu = NetworkForecaster(**gpu.settings)
    cpu.session.trainer = {"accelerator": "cpu"}
    np.testing.assert_allclose(next_week(gpu), next_week(cpu.fit(rich_panel(), 7)), rtol=0.03)


@needs_gpu
@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("name", ["lstm", "gru", "tft"])
def test_one_seed_gives_one_result_on_a_gpu(name, precision, members):
    first, second = (next_week(on_gpu(name, precision, members=members)) for _ in range(2))
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


@needs_gpu
def test_a_gpu_run_forecasts_the_same_on_a_cpu(tmp_path):
    gpu = on_gpu("tft")
    expected = next_week(gpu)
    torch.save(gpu.state(), tmp_path / "state")
    state = torch.load(tmp_path / "state", weights_only=True)
    assert all(weight.is_cpu for weight in state["state_dict"].values())
    cpu = NetworkForecaster(**gpu.settings).restore(state)
    cpu.session.trainer = {"accelerator": "cpu"}
    np.testing.assert_allclose(next_week(cpu), expected, rtol=1e-3)
