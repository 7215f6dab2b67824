"""pytorch-forecasting's networks, through its own data set and training step."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from deepshift.comparator.outside import missing_extra, sales_quantiles
from deepshift.data.days.panel import Panel
from deepshift.evaluation.forecaster import LEVELS, Configured, Forecast, ModelOptions
from deepshift.evaluation.levels import as_sales
from deepshift.features import history
from deepshift.features.layout import Layout
from deepshift.features.targets import Target, TargetName, recent_level
from deepshift.training.memory import keeping_freed_memory
from deepshift.training.trainer import make_trainer, quietly, training_state

NETWORKS = {
    "pf-tft": "TemporalFusionTransformer",
    "pf-nhits": "NHiTS",
    "pf-decoder-mlp": "DecoderMLP",
}
QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)


class Forecasting(Configured):
    @dataclass(frozen=True)
    class Options(ModelOptions):
        target: TargetName = "actual"
        context: int = 14
        epochs: int = 15
        epoch_steps: int = 100
        batch_size: int = 32
        lr: float = 0.01
        seed: int = 0
        network: dict[str, int | float | str | bool] = field(
            default_factory=dict
        )  # its own settings

    def __init__(self, name: str, **settings: Any) -> None:
        if not find_spec("pytorch_forecasting"):
            raise missing_extra(name, "forecasting")
        super().__init__(name, **{"network": {}} | settings)

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.layout = Layout(horizon, "calendar", self.options.target, flags=False).fit(panel)
        limits = {
            "max_epochs": self.options.epochs,
            "limit_train_batches": self.options.epoch_steps,
        }
        trainer = make_trainer(limits, [])
        with (
            training_state(trainer.strategy.root_device),
            keeping_freed_memory(),
            warnings.catch_warnings(action="ignore"),
        ):
            torch.manual_seed(self.options.seed)
            data, _, _ = self._data_set(panel)
            data = data.filter(lambda index: index.time_idx_first_prediction < panel.days)
            network = self._network(data)
            loader = data.to_dataloader(batch_size=min(self.options.batch_size, len(data)))
            trainer.fit(network, loader)
        self.weights = {name: value.cpu() for name, value in network.state_dict().items()}
        return self

    def predict(
        self, panel: Panel, origins: np.ndarray, levels: Sequence[float] = LEVELS
    ) -> Forecast:
        with quietly(), warnings.catch_warnings(action="ignore"), torch.no_grad():
            data, target, level = self._data_set(panel)
            data = data.filter(lambda index: index.time_idx_first_prediction.isin(origins))
            network = self._network(data).eval()
            network.load_state_dict(self.weights)
            batches = data.to_dataloader(train=False, batch_size=512)
            quantiles = torch.cat([network.to_quantiles(network(x)) for x, _ in batches]).numpy()
        quantiles = quantiles.reshape(panel.series, len(origins), self.layout.horizon, -1)
        quantiles = quantiles * level[:, origins, None, None]
        sales = sales_quantiles(quantiles, self.layout.target, target, origins)
        return Forecast(origins, tuple(levels), *as_sales(sales, QUANTILES, levels))

    def _data_set(self, panel: Panel) -> tuple[Any, Target, np.ndarray]:
        """It comes scaled and coded by our layout, so the library's own fitted parts stay idle."""
        from pytorch_forecasting import TimeSeriesDataSet
        from pytorch_forecasting.data import NaNLabelEncoder, TorchNormalizer

        layout, context = self.layout, self.options.context
        level = recent_level(panel.sales, layout.typical)
        target = layout.aim(panel, level)
        shares = (target.values / level[:, :-1]).clip(-10, 10)
        usual = float(layout.target == "actual")
        filled = history.first_of(shares, history.last(shares, 7)[:, :-7], usual)
        padding = ((0, 0), (context, layout.horizon))
        days = np.arange(-context, panel.days + layout.horizon)
        columns = {
            "series": np.repeat(np.arange(panel.series), len(days)),
            "day": np.tile(days, panel.series),
            "share": np.pad(filled, padding, constant_values=usual).ravel(),
            "weight": np.pad(~np.isnan(shares), padding).ravel().astype(np.float32),
        }
        features = layout.features(panel.since(-context))  # those days have a calendar too
        known = layout.encode(features, "known")
        dated = [[v[features.region] for v in kind] for kind in layout.encode(features, "dated")]
        reals = {f"real{i}": v for i, v in enumerate(known[0] + dated[0])}
        codes = {f"code{i}": v.astype(str) for i, v in enumerate(known[1] + dated[1])}
        columns |= {name: values.ravel() for name, values in (reals | codes).items()}
        labels = pd.Series(np.arange(layout.columns.categories).astype(str))
        data = TimeSeriesDataSet(
            pd.DataFrame(columns),
            time_idx="day",
            target="share",
            group_ids=["series"],
            weight="weight",
            max_encoder_length=context,
            max_prediction_length=layout.horizon,
            time_varying_known_reals=list(reals),
            time_varying_known_categoricals=list(codes),
            time_varying_unknown_reals=["share"],
            target_normalizer=TorchNormalizer(method="identity", center=False),
            scalers=dict.fromkeys(reals),
            categorical_encoders={name: NaNLabelEncoder().fit(labels) for name in codes},
        )
        return data, target, level

    def _network(self, data: Any) -> Any:
        import pytorch_forecasting

        return getattr(pytorch_forecasting, NETWORKS[self.settings["name"]]).from_dataset(
            data,
            learning_rate=self.options.lr,
            loss=pytorch_forecasting.QuantileLoss(list(QUANTILES)),
            logging_metrics=torch.nn.ModuleList(),
            **self.options.network,
        )

    def state(self) -> dict[str, Any]:
        return {"layout": self.layout.state(), "weights": self.weights}

    def restore(self, state: dict[str, Any]) -> Self:
        self.layout, self.weights = Layout.restore(state["layout"]), state["weights"]
        return self
