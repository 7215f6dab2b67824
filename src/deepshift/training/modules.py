"""A LightningModule for each network that trains with AdamW, with that network's settings."""

from typing import Any

from deepshift.training.module import NetworkModule


class TFTModule(NetworkModule):
    """The Temporal Fusion Transformer."""

    network_name = "tft"

    def __init__(
        self,
        name: str | None = None,
        *,
        hidden: int | None = None,
        heads: int = 2,
        layers: int = 1,
        embedding: int = 8,
        dropout: float | list[float] = 0.1,
        **training: Any,
    ) -> None:
        """Settings not listed here are those of `NetworkModule`.

        Args:
            name: Leave it out. A checkpoint gives it, and it must be this network's.
            hidden: Width of the network. By default 16, or 32 for large data.
            heads: Attention heads.
            layers: LSTM layers.
            embedding: Width of each input variable, real or categorical.
            dropout: In every gate but the last. One for all members, or one for each.
        """
        super().__init__(
            name,
            hidden=hidden,
            heads=heads,
            layers=layers,
            embedding=embedding,
            dropout=dropout,
            **training,
        )


class MLPModule(NetworkModule):
    """Reads the whole context at once, then decodes each day ahead with what is known of it."""

    network_name = "mlp"

    def __init__(
        self,
        name: str | None = None,
        *,
        hidden: int | None = None,
        layers: int = 1,
        embedding: int = 4,
        dropout: float | list[float] = 0.1,
        **training: Any,
    ) -> None:
        """Settings not listed here are those of `NetworkModule`.

        Args:
            name: Leave it out. A checkpoint gives it, and it must be this network's.
            hidden: Units a layer. By default 64, or 128 for much data.
            layers: Hidden layers over the context.
            embedding: Width of each categorical input.
            dropout: After each hidden layer. One for all members, or one for each.
        """
        super().__init__(
            name, hidden=hidden, layers=layers, embedding=embedding, dropout=dropout, **training
        )


class RecurrentModule(NetworkModule):
    """A recurrent encoder over the context, and a small decoder for each day ahead."""

    def __init__(
        self,
        name: str | None = None,
        *,
        hidden: int | list[int] | None = None,
        layers: int = 2,
        filters: int = 0,
        kernel: int = 5,
        embedding: int = 4,
        dropout: float | list[float] = 0.1,
        **training: Any,
    ) -> None:
        """Settings not listed here are those of `NetworkModule`.

        Args:
            name: Leave it out. A checkpoint gives it, and it must be this network's.
            hidden: Units a layer, or a list with each layer's. By default 32, or 64 for much data.
            layers: How many layers, if `hidden` is one number.
            filters: Channels of a causal convolution before the first layer; 0 for none.
            kernel: Days that the convolution sees.
            embedding: Width of each categorical input.
            dropout: Between layers. One for all members, or one for each.
        """
        super().__init__(
            name,
            hidden=hidden,
            layers=layers,
            filters=filters,
            kernel=kernel,
            embedding=embedding,
            dropout=dropout,
            **training,
        )


class GRUModule(RecurrentModule):
    """A recurrent network of gated recurrent units."""

    network_name = "gru"


class LSTMModule(RecurrentModule):
    """A recurrent network of long short-term memory cells."""

    network_name = "lstm"


class RNNModule(RecurrentModule):
    """A recurrent network of plain tanh cells."""

    network_name = "rnn"
