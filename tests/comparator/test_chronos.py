"""With a tiny Chronos-3 of random weights, made here: it shows the plumbing, not the accuracy."""

import numpy as np
import pytest
from panels import corrupted, rich_panel

from deepshift.errors import UserError
from deepshift.models.registry import build

chronos = pytest.importorskip("chronos", reason='needs the "pretrained" extra')


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    patches = dict.fromkeys(("input_patch_size", "input_patch_stride", "output_patch_size"), 8)
    forecasting = patches | {
        "context_length": 64,
        "quantiles": [level / 20 for level in range(1, 20)],
    }
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    path = tmp_path_factory.mktemp("chronos")
    chronos.Chronos3Model(
        chronos.Chronos3Config(**sizes, chronos_config=forecasting)
    ).save_pretrained(path)
    return str(path)


def test_a_folder_of_weights_forecasts_and_no_origin_sees_a_later_one(folder):
    panel, origins = rich_panel(), np.array([100, 130])
    model = build({"name": "chronos", "weights": folder}).fit(panel.until(100), 7)
    honest, spoiled = (model.predict(p, origins).quantiles for p in (panel, corrupted(panel, 100)))
    assert honest.shape == (3, 2, 7, 3) and np.isfinite(honest).all()
    np.testing.assert_allclose(honest[:, 0], spoiled[:, 0], rtol=1e-4)
    assert not np.allclose(honest[:, 1], spoiled[:, 1])


def test_a_stored_run_cannot_choose_a_download():
    settings, panel = {"name": "chronos", "weights": "someone/weights"}, rich_panel()
    stored = build(settings).restore(build(settings).fit(panel, 7).state())
    with pytest.raises(UserError, match="A stored run downloads nothing"):
        stored.predict(panel, np.array([140]))


def test_a_url_is_refused():
    with pytest.raises(UserError, match="name or folder"):
        build({"name": "chronos", "weights": "s3://bucket/weights"})
