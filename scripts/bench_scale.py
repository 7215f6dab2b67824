"""Memory and time of the default TFT on a large made-up panel: the figures in docs/clusters.md."""

import argparse
import resource
import time

import lightning
import numpy as np
import pandas as pd

from deepshift.data.days.panel import Panel
from deepshift.models.network import NetworkForecaster
from deepshift.training.stages import Session


class Meter(lightning.Callback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_batch_end(self, trainer, module, outputs, batch, index) -> None:
        self.times.append(time.process_time())
        self.device_bytes = sum(buffer.nbytes for buffer in batch.windows.buffers())
        self.weights = module.weights.numel()


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(series: int, days: int) -> dict[str, float]:
    sales = np.random.default_rng(0).lognormal(6, 0.3, (series, days))
    keys, status = pd.DataFrame({"store": range(series)}), np.ones(sales.shape, np.int8)
    panel = Panel(keys, pd.Timestamp("2023-01-02"), sales, status, ("US",) * series)
    network, meter = NetworkForecaster("tft", epochs=1, epoch_steps=6, validation_days=0), Meter()
    session = Session({"accelerator": "cpu", "callbacks": [meter]})
    started = time.process_time()
    network.fit_in(session, panel, 7)
    trained = time.process_time()
    network.predict(panel, np.array([days]))
    return {
        "series": series,
        "peak MB": peak_bytes() / 1e6,
        "device bytes a series-day": meter.device_bytes / sales.size,
        "weights": meter.weights,
        "CPU s to first step": meter.times[0] - started,
        "CPU s a step": np.median(np.diff(meter.times)),
        "CPU s to forecast": time.process_time() - trained,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=30_000, help="stores × shifts")
    parser.add_argument("--days", type=int, default=1095)
    args = parser.parse_args()
    for name, value in measure(args.series, args.days).items():
        print(f"{name}: {value:,.2f}")


if __name__ == "__main__":
    main()
