"""Our TFT against pytorch-forecasting's, given the same weights and every kind of input."""

import pytest
import torch

from deepshift.nn.inputs import Counts, Inputs, Shape, Variables
from deepshift.nn.layers import Seeds
from deepshift.nn.tft import TFT

peer = pytest.importorskip("pytorch_forecasting")
pytestmark = pytest.mark.filterwarnings("ignore")

CONTEXT, HORIZON, BATCH, LABELS = 6, 3, 4, 3
REALS = {"static": ["s0", "s1"], "past": ["p0", "p1"], "known": ["k0", "k1", "k2"]}
CODES = {"static": ["S0"], "past": ["P0"], "known": ["K0", "K1"]}
ALL_REALS, ALL_CODES = ([n for names in kind.values() for n in names] for kind in (REALS, CODES))


def their_tft(hidden, embedding, layers):
    return peer.TemporalFusionTransformer(
        hidden_size=hidden,
        lstm_layers=layers,
        attention_head_size=2,
        hidden_continuous_size=embedding,
        embedding_sizes=dict.fromkeys(ALL_CODES, (LABELS, embedding)),
        static_reals=REALS["static"],
        static_categoricals=CODES["static"],
        time_varying_reals_encoder=REALS["past"] + REALS["known"],
        time_varying_reals_decoder=REALS["known"],
        time_varying_categoricals_encoder=CODES["past"] + CODES["known"],
        time_varying_categoricals_decoder=CODES["known"],
        x_reals=ALL_REALS,
        x_categoricals=ALL_CODES,
        output_transformer=lambda out: out["prediction"],
    ).eval()


class Twins:
    """Pairs each weight of theirs with the view of one member of ours that plays its part."""

    def __init__(self, ours, theirs, member):
        self.member, self.pairs = member, []
        for row, name in enumerate(ALL_CODES):
            rows = slice(LABELS * row, LABELS * (row + 1))
            table = theirs.input_embeddings.embeddings[name]
            self.add(table.weight, ours.embedding.weight, lambda w, rows=rows: w[rows])
        for row, name in enumerate(ALL_REALS):
            self.add(theirs.prescalers[name].weight, ours.affine, lambda w, r=row: w[r, 0, :, None])
            self.add(theirs.prescalers[name].bias, ours.affine, lambda w, r=row: w[r, 1])
        self.selection(theirs.static_variable_selection, ours.select_static)
        self.selection(theirs.encoder_variable_selection, ours.select_past)
        self.selection(theirs.decoder_variable_selection, ours.select_future)
        for index, part in enumerate(("encoder", "decoder")):
            context = getattr(theirs, f"{part}_variable_selection").flattened_grn.context
            self.add(
                context.weight,
                ours.to_selection.weight,
                lambda w, index=index: w.split(ours.shift_sizes, dim=1)[index].T,
            )
            for name, weight in getattr(theirs, f"lstm_{part}").named_parameters():
                self.add(weight, getattr(getattr(ours, part).layers[int(name[-1])], name[:-3]))
        kinds = ["variable_selection", "initial_hidden_lstm", "initial_cell_lstm", "enrichment"]
        for group, kind in enumerate(kinds):
            self.residual(getattr(theirs, f"static_context_{kind}"), ours.contexts, group)
        self.linear(theirs.post_lstm_gate_encoder.fc, ours.after_lstm.gate.linear)
        self.norm(theirs.post_lstm_add_norm_encoder.norm, ours.after_lstm.norm)
        self.residual(theirs.static_enrichment, ours.enrich)
        self.linear(theirs.static_enrichment.context, ours.to_enrichment)
        self.attention(theirs.multihead_attn, ours.attention)
        self.finish(theirs.post_attn_gate_norm, ours.after_attention)
        self.residual(theirs.pos_wise_ff, ours.feed_forward)
        self.finish(theirs.pre_output_gate_norm, ours.before_head)
        self.linear(theirs.output_layer, ours.head)

    def add(self, theirs, ours, view=lambda w: w):
        self.pairs.append((theirs, ours, lambda w: view(w[self.member])))

    def linear(self, theirs, ours, group=..., columns=slice(None)):
        self.add(theirs.weight, ours.weight, lambda w: w[group][:, columns].T)
        if ours.biased:
            self.add(theirs.bias, ours.bias, lambda w: w[group][0, columns])

    def norm(self, theirs, ours, group=...):
        self.add(theirs.weight, ours.weight, lambda w: w[group][0])
        self.add(theirs.bias, ours.bias, lambda w: w[group][0])

    def resample(self, theirs, ours, group=...):
        self.add(theirs.mask, ours.gain, lambda w: w[group][0])
        self.norm(theirs.norm, ours.norm, group)

    def finish(self, theirs, ours, group=...):
        self.linear(theirs.glu.fc, ours.gate.linear, group)
        self.norm(theirs.add_norm.norm, ours.norm, group)

    def residual(self, theirs, ours, group=...):
        self.linear(theirs.fc1, ours.first, group)
        self.linear(theirs.fc2, ours.second, group)
        self.finish(theirs.gate_norm, getattr(ours, "finish", ours), group)
        if hasattr(theirs, "resample_norm"):
            self.resample(theirs.resample_norm, ours.skip, group)

    def selection(self, theirs, ours):
        self.residual(theirs.flattened_grn, ours.weigher)
        networks = list(theirs.single_variable_grns.values())
        for group, network in enumerate(networks[: ours.counts.codes]):
            self.resample(network, ours.codes, group)
        for group, network in enumerate(networks[ours.counts.codes :]):
            self.residual(network, ours.reals, group)

    def attention(self, theirs, ours):
        for head in range(ours.heads):
            columns = slice(head * ours.size, (head + 1) * ours.size)
            self.linear(theirs.q_layers[head], ours.query, columns=columns)
            self.linear(theirs.k_layers[head], ours.key, columns=columns)
        self.linear(theirs.v_layer, ours.value)
        self.linear(theirs.w_h, ours.output)


def both_inputs(members):
    real = torch.randn(BATCH, CONTEXT + HORIZON, len(ALL_REALS))
    codes = torch.randint(LABELS, (BATCH, CONTEXT + HORIZON, len(ALL_CODES)))
    theirs = {
        "encoder_cont": real[:, :CONTEXT],
        "decoder_cont": real[:, CONTEXT:],
        "encoder_cat": codes[:, :CONTEXT],
        "decoder_cat": codes[:, CONTEXT:],
        "encoder_lengths": torch.full([BATCH], CONTEXT),
        "decoder_lengths": torch.full([BATCH], HORIZON),
        "target_scale": None,
    }
    rows = codes + LABELS * torch.arange(len(ALL_CODES))
    real, rows = (x.transpose(0, 1).expand(members, -1, -1, -1) for x in (real, rows))
    groups = zip(real.split([2, 2, 3], -1), rows.split([1, 1, 2], -1), strict=True)
    steps = (0, slice(CONTEXT), slice(None))
    ours = (Variables(r[:, s], c[:, s]) for (r, c), s in zip(groups, steps, strict=True))
    return Inputs(*ours), theirs


@pytest.mark.parametrize(
    ("members", "hidden", "embedding", "layers"), [(1, 8, 8, 1), (2, 10, 7, 2), (2, 6, 4, 1)]
)
def test_matches_pytorch_forecasting(members, hidden, embedding, layers):
    torch.manual_seed(0)
    counts = (Counts(len(REALS[kind]), len(CODES[kind])) for kind in REALS)
    shape = Shape(CONTEXT, HORIZON, *counts, categories=LABELS * len(ALL_CODES), outputs=7)
    ours = TFT(Seeds(range(members)), shape, hidden, 2, layers, embedding).eval()
    theirs = their_tft(hidden, embedding, layers)
    pairs = Twins(ours, theirs, member=-1).pairs
    with torch.no_grad():
        for weight in ours.parameters():
            weight += 0.2 * torch.randn_like(weight)  # so that no gain is 1 and no bias 0
        for theirs_weight, weight, view in pairs:
            theirs_weight.copy_(view(weight))
    assert {id(weight) for _, weight, _ in pairs} == {id(weight) for weight in ours.parameters()}

    inputs, their_inputs = both_inputs(members)
    (outputs, read_out), expected = ours.interpret(inputs), theirs(their_inputs)
    close = {"atol": 1e-4, "rtol": 0}
    torch.testing.assert_close(outputs[-1].transpose(0, 1), expected.prediction, **close)
    attention = torch.cat([expected.encoder_attention, expected.decoder_attention], dim=-1)
    torch.testing.assert_close(read_out.attention[-1], attention, **close)
    for part in ("static", "encoder", "decoder"):
        shares = getattr(read_out, part)[-1].unflatten(0, (-1, BATCH)).transpose(0, 1)
        torch.testing.assert_close(shares, expected[f"{part}_variables"].view_as(shares), **close)

    outputs[-1].square().mean().backward()
    expected.prediction.square().mean().backward()
    for theirs_weight, weight, view in pairs:
        torch.testing.assert_close(view(weight.grad), theirs_weight.grad, **close)
