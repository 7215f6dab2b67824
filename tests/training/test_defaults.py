"""Settings that follow the size of the data, and ranges that follow the validation days."""

import numpy as np
import pytest
import torch
from panels import panel_of, weekly_sales

from deepshift.models.network import NetworkForecaster
from deepshift.training.callbacks.calibration import RangeCheck
from deepshift.training.checkpoints import state_of
from deepshift.training.datamodule import SalesDataModule
from deepshift.training.making import NetworkModule, restore_module
from deepshift.training.recipe import Recipe


def built(series, **settings):
    module = NetworkModule("gru", members=1, target="actual", **settings)
    module.adapt(SalesDataModule(panel_of(weekly_sales(series, 300)), test_days=0), "fit")
    return module


def width(module):
    return module.network.encoder.layers[0].hidden


def test_more_data_gets_a_wider_network_unless_a_width_is_given():
    assert [width(built(1)), width(built(70)), width(built(70, hidden=8))] == [32, 64, 8]


def test_a_network_keeps_its_width_when_restored_or_trained_on_with_more_data():
    assert width(restore_module(state_of(built(70)))) == 64
    later = NetworkModule("gru", members=1, target="actual")
    later.start_from(built(1))
    later.adapt(SalesDataModule(panel_of(weekly_sales(70, 300)), test_days=0), "fit")
    assert width(later) == 32


def test_more_data_gets_longer_epochs_up_to_one_pass():
    assert [Recipe().epoch(n) for n in (20, 900, 10**6)] == [(1, 8), (9, 37), (598, 128)]
    assert Recipe(epoch_steps=100, batch_size=32).epoch(900) == (29, 32)


@pytest.mark.parametrize(("days", "power"), [(20, 0.5), (1980, 0.99)])
def test_a_stretch_is_what_the_errors_ask_for_as_far_as_their_days_are_trusted(days, power):
    actual = torch.linspace(-2.5, 2.5, 5001)  # 80% within 2 of the median
    quantiles = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [np.nan] * 3])[:, None].expand(-1, 5001, -1)
    check = RangeCheck((0.1, 0.5, 0.9))
    check.update(actual, quantiles, torch.arange(5001) % days)
    np.testing.assert_allclose(check.stretch(), [2**power, 1, 1], rtol=1e-3)


@pytest.mark.parametrize("noise", [0.12, 0.45])
def test_a_barely_trained_networks_range_holds_most_later_days_whatever_the_noise(noise):
    sales = 100 * np.random.default_rng(0).lognormal(0, noise, (20, 560))
    panel, origins = panel_of(sales), np.arange(500, 560)
    network = NetworkForecaster("mlp", members=2, hidden=8, epochs=1, epoch_steps=1, lr=1e-4)
    forecast = network.fit(panel.until(500), 1).predict(panel, origins, (0.1, 0.5, 0.9))
    low, _, high = np.moveaxis(forecast.quantiles[:, :, 0], -1, 0)
    assert ((low <= sales[:, 500:]) & (sales[:, 500:] <= high)).mean() == pytest.approx(
        0.8, abs=0.08
    )
    again = NetworkForecaster(**network.settings).restore(network.state())
    np.testing.assert_array_equal(again.predict(panel, origins).quantiles, forecast.quantiles)
