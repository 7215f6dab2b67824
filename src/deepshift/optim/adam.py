"""AdamW in which each member has its own learning rate, weight decay and gradient clipping."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class MemberAdamW(torch.optim.Optimizer):
    """Holds all weights in one [member, weight] tensor, of which the parameters become views.

    A step is then a handful of kernels however many parameters there are. Gradients are read from
    `gradient`, which `collect` fills, not from the parameters. `lr` and `weight_decay` are
    [member] tensors. `lr` may be changed in place between steps; a rate of 0 stops a member.
    Schedulers see one rate, at first `nominal`, and scale every member's as they scale that.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        lr: Tensor,
        weight_decay: Tensor,
        clip: float,
        nominal: float = 1.0,
    ) -> None:
        self.parameters = list(parameters)
        self.weights = torch.cat([p.detach().flatten(1) for p in self.parameters], dim=1)
        parts = self.weights.split([p[0].numel() for p in self.parameters], dim=1)
        for parameter, part in zip(self.parameters, parts, strict=True):
            parameter.data = part.view(parameter.shape)
        super().__init__([self.weights], {"lr": nominal})
        self.pace, self.paced = self.weights.new_ones(()), nominal  # a tensor, for CUDA graphs
        self.lr, self.shrinkage, self.clip = lr[:, None], -weight_decay[:, None], clip
        self.gradient, self.change = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.state[self.weights] = {
            "mean": torch.zeros_like(self.weights),
            "square": torch.zeros_like(self.weights),
            "count": self.weights.new_zeros((), dtype=torch.float32),
        }

    def collect(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([g.flatten(1) for g in gradients], dim=1, out=self.gradient)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        result = closure() if closure else None
        if (lr := self.param_groups[0]["lr"]) != self.paced:
            self.pace.fill_(lr / self.defaults["lr"])
            self.paced = lr
        self.update()
        return result

    def update(self) -> None:
        norm = torch.linalg.vector_norm(self.gradient, dim=1, keepdim=True)
        self.gradient.div_(norm.div_(self.clip).clamp_(min=1))
        # The fused kernel takes one rate. At rate 1 it adds the update itself to the decay.
        torch.mul(self.weights, self.shrinkage, out=self.change)
        state = self.state[self.weights]
        adam(
            [self.change], [self.gradient], [state["mean"]], [state["square"]], [],
            [state["count"]], fused=True, amsgrad=False, maximize=False,
            beta1=0.9, beta2=0.999, lr=1.0, weight_decay=0.0, eps=1e-8,
        )  # fmt: skip
        self.weights.addcmul_(self.change, self.lr * self.pace)
