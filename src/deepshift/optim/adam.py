"""AdamW on the weights of all members at once, as one tensor."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from deepshift.optim.clipping import clip_each_member

BETAS = (0.9, 0.999)


class FlatAdamW:
    """Holds the weights in one [member, weight] tensor, of which the parameters become views.

    A step is then a handful of kernels however many parameters there are. `lr` and `weight_decay`
    are [member] tensors, which may be changed in place between steps.
    """

    def __init__(
        self, parameters: Iterable[nn.Parameter], lr: Tensor, weight_decay: Tensor
    ) -> None:
        self.parameters, self.lr, self.weight_decay = list(parameters), lr, weight_decay
        self.sizes = [parameter.numel() // len(lr) for parameter in self.parameters]
        self.weights = self.join([parameter.detach() for parameter in self.parameters])
        for parameter, part in zip(self.parameters, self.split(self.weights), strict=True):
            parameter.data = part
        self.gradient, self.change, self.mean, self.square = (
            torch.zeros_like(self.weights) for _ in range(4)
        )
        self.count = self.weights.new_zeros((), dtype=torch.float32)
        self._gradients = self.split(self.gradient)

    def join(self, parts: Sequence[Tensor], out: Tensor | None = None) -> Tensor:
        """A tensor for each parameter, side by side: [member, weight]."""
        members = len(self.lr)
        rows = [part.reshape(members, size) for part, size in zip(parts, self.sizes, strict=True)]
        return torch.cat(rows, dim=1, out=out)

    def split(self, joined: Tensor) -> list[Tensor]:
        """Views of `joined` in the parameters' shapes."""
        parts = zip(joined.split(self.sizes, dim=1), self.parameters, strict=True)
        return [part.view(parameter.shape) for part, parameter in parts]

    def collect(self, gradients: Sequence[Tensor]) -> None:
        """Put a gradient for each parameter into `gradient`."""
        if self.gradient.is_cpu:  # one call from Python, but on a GPU a kernel for each
            torch._foreach_copy_(self._gradients, list(gradients))
        else:
            self.join(gradients, self.gradient)

    def descend(self, loss: Tensor, clip: float) -> None:
        """One whole step, for a loop that needs no `.grad` on the parameters."""
        self.collect(torch.autograd.grad(loss, self.parameters, materialize_grads=True))
        clip_each_member([self.gradient], clip)
        self.update()

    def update(self, betas: tuple[float, float] = BETAS) -> None:
        """Move the weights by `gradient`."""
        # The fused kernel takes one rate. At rate 1 it adds the update itself to the decay.
        torch.mul(self.weights, -self.weight_decay[:, None], out=self.change)
        adam(
            [self.change], [self.gradient], [self.mean], [self.square], [], [self.count],
            fused=True, amsgrad=False, maximize=False,
            beta1=betas[0], beta2=betas[1], lr=1.0, weight_decay=0.0, eps=1e-8,
        )  # fmt: skip
        self.weights.addcmul_(self.change, self.lr[:, None])
