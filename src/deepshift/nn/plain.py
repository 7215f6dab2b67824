"""A member axis for a plain `nn.Module`, which is how a user's own network is trained."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.nn.attention import SDPBackend, sdpa_kernel

from deepshift.errors import UserError
from deepshift.nn.inputs import Inputs, Shape
from deepshift.nn.layers import Embedding, Seeds

EMBEDDING = 4  # numbers that stand for each categorical input


@dataclass(frozen=True)
class NetworkShape:
    """The sizes that a network of one's own is built for.

    Its `forward(past, future, static)` takes [batch, context, past], [batch, horizon, future] and
    [batch, static], and returns [batch, horizon, outputs].
    """

    context: int
    horizon: int
    past: int
    future: int
    static: int
    outputs: int


class Copies(nn.Module):
    """One copy of `kind` a member, with each of its tensors stored as [member, value]."""

    def __init__(
        self, kind: Callable[..., nn.Module], seeds: Seeds, shape: Shape, /, **settings: Any
    ) -> None:
        super().__init__()
        past, known, static = (c.width(EMBEDDING) for c in (shape.past, shape.known, shape.static))
        own = NetworkShape(shape.context, shape.horizon, past + known, known, static, shape.outputs)
        self.shape, self.embedding = own, Embedding(seeds, shape.categories, EMBEDDING)
        sample = [
            torch.zeros(2, *size)
            for size in ((own.context, own.past), (own.horizon, own.future), (own.static,))
        ]
        with torch.random.fork_rng([]):
            copies = []
            for generator in seeds.generators:
                torch.default_generator.manual_seed(generator.initial_seed())
                copies.append(_checked(kind(own, **settings), sample, own))
            self._store(copies)
            self.batched = len(copies) > 1 and self._has_batching_rules(sample)

    def _store(self, copies: list[nn.Module]) -> None:
        tensors = [dict(c.named_parameters()) | dict(c.named_buffers()) for c in copies]
        self.template = [copies[0]]  # in a list, as its own weights are not ours
        self.sizes = {name: tensor.shape for name, tensor in tensors[0].items()}
        for name, first in tensors[0].items():
            stacked = torch.stack([each[name].detach().flatten() for each in tensors])
            if first.requires_grad:
                self.register_parameter(_key(name), nn.Parameter(stacked))
            else:
                self.register_buffer(_key(name), stacked)

    def _tensors(self) -> dict[str, Tensor]:
        members = len(self.embedding.weight)
        return {
            name: getattr(self, _key(name)).view(members, *size)
            for name, size in self.sizes.items()
        }

    def _call(self, tensors: dict[str, Tensor], *inputs: Tensor) -> Tensor:
        return functional_call(self.template[0], tensors, inputs)

    def _call_all(self, tensors: dict[str, Tensor], *inputs: Tensor) -> Tensor:
        """Run all members at once. Axis 0 of each argument is the member."""
        # Under vmap, the backward pass of CUDA's fused attention fails (pytorch/pytorch#191085).
        with sdpa_kernel(SDPBackend.MATH):
            return vmap(self._call, randomness="different")(tensors, *inputs)

    def _has_batching_rules(self, sample: list[Tensor]) -> bool:
        """`vmap` cannot take an LSTM or a branch on a value, and warns where it would be slow."""
        inputs = [each.expand(len(self.embedding.weight), *each.shape) for each in sample]
        try:
            with warnings.catch_warnings(action="error", category=UserWarning):
                for training in (True, False):
                    self.template[0].train(training)
                    tensors = {name: each.clone() for name, each in self._tensors().items()}
                    with torch.set_grad_enabled(training):
                        self._call_all(tensors, *inputs)
        except (RuntimeError, UserWarning):
            return False
        return True

    def forward(self, inputs: Inputs) -> Tensor:
        static, past, known = (group.embedded(self.embedding) for group in inputs)
        context, tensors = self.shape.context, self._tensors()
        past, future = torch.cat([past, known[:, :context]], dim=-1), known[:, context:]
        given = past.transpose(1, 2).contiguous(), future.transpose(1, 2).contiguous(), static
        self.template[0].train(self.training)
        if self.batched:
            return self._call_all(tensors, *given).transpose(1, 2)
        # `.data` shares the values, and lets one copy update a buffer while another's is saved.
        apart = {n: (t if t.requires_grad else t.data).unbind() for n, t in tensors.items()}
        outputs = [
            self._call({name: each[member] for name, each in apart.items()}, *own)
            for member, own in enumerate(zip(*given, strict=True))
        ]
        return torch.stack(outputs).transpose(1, 2)


def _key(name: str) -> str:
    return f"own:{name.replace('.', '/')}"


def _checked(network: nn.Module, sample: list[Tensor], shape: NetworkShape) -> nn.Module:
    """One call, which also gives lazy layers their sizes."""
    with torch.no_grad():
        outputs = network.eval()(*sample)
    wanted = (len(sample[0]), shape.horizon, shape.outputs)
    if (got := tuple(getattr(outputs, "shape", ()))) != wanted:
        raise UserError(
            f"{type(network).__name__} must return one tensor [batch, horizon, outputs], "
            f"here {wanted}, not {got or type(outputs).__name__}."
        )
    return network
