"""A torch optimiser in which each member has its own rate, weight decay and clipping."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from deepshift.optim.adam import BETAS, FlatAdamW
from deepshift.optim.clipping import clip_each_member


@dataclass
class _Block:
    """Parameters that step together."""

    flat: FlatAdamW
    group: dict[str, Any]
    by_member: bool
    factors: Tensor  # [2, member]: of the group's rate, and of its weight decay
    applied: tuple[float, float] | None = None  # the group's values that `flat` has


class MemberAdamW(torch.optim.Optimizer):
    """Gives what one clipped `torch.optim.AdamW` for each member would give, in a few kernels.

    A group's `lr` and `weight_decay` are the members' means. A scheduler that changes them scales
    all the members' values alike.

    Args:
        params: Parameters, or groups of them.
        by_member: The parameters whose axis 0 is the member. The others are shared by all members:
            they train at the mean values, and are clipped together.
        lr, weight_decay: A value for each member.
        clip: The largest norm of a member's gradient, if any.
    """

    def __init__(
        self,
        params: Iterable[Any],
        by_member: Iterable[nn.Parameter],
        lr: Sequence[float],
        weight_decay: Sequence[float],
        clip: float | None = None,
    ) -> None:
        values = torch.tensor([lr, weight_decay], dtype=torch.float64)
        means = values.mean(dim=1, keepdim=True)
        self.by_member, self.clip = set(by_member), clip
        self.factors = (values / means).nan_to_num(1.0)
        self.blocks: list[_Block] = []
        self.arrangement: list[int] | None = None  # the addresses that the blocks were made for
        rate, decay = means.flatten().tolist()
        super().__init__(params, {"lr": rate, "weight_decay": decay, "betas": BETAS})

    def stop(self, members: Tensor) -> None:
        """These members [member] keep their weights from now on."""
        self.factors[0, members] = 0
        for block in self.blocks:
            if block.by_member:
                block.factors.copy_(self.factors)
                block.applied = None

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Also join the weights, so that the next forward pass rounds as an unbroken fit's does.

        A GPU chooses its kernels by how the weights lie in memory.
        """
        super().load_state_dict(state_dict)
        self._arrange(lambda parameter: parameter.requires_grad and parameter in self.state)
        self.arrangement = None

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        if self.arrangement != self._addresses():
            self._arrange(lambda parameter: parameter.grad is not None)
            self.arrangement = self._addresses()
        for block in self.blocks:
            if block.applied != (values := (block.group["lr"], block.group["weight_decay"])):
                torch.mul(block.factors[0], values[0], out=block.flat.lr)
                torch.mul(block.factors[1], values[1], out=block.flat.weight_decay)
                block.applied = values
        self.update()
        return loss

    def update(self) -> None:
        """The part of a step that only launches kernels, and that a CUDA graph can replay."""
        for block in self.blocks:
            gradients: list[Any] = [parameter.grad for parameter in block.flat.parameters]
            block.flat.collect(gradients)
        if self.clip:
            clip_each_member([b.flat.gradient for b in self.blocks if b.by_member], self.clip)
            clip_each_member([b.flat.gradient for b in self.blocks if not b.by_member], self.clip)
        for block in self.blocks:
            block.flat.update(block.group["betas"])

    def _addresses(self) -> list[int]:
        """They change when a parameter is frozen, thawed, added, or given new `.data`."""
        groups = self.param_groups
        return [p.data_ptr() for group in groups for p in group["params"] if p.grad is not None]

    def _arrange(self, trains: Callable[[nn.Parameter], bool]) -> None:
        """Join the parameters that train, and that have taken equally many steps."""
        self.blocks = []
        for group in self.param_groups:
            alike = defaultdict(list)
            for parameter in group["params"]:
                if trains(parameter):
                    steps = int(self.state[parameter].get("step", 0))
                    alike[parameter in self.by_member, steps].append(parameter)
            self.blocks += [self._block(own, group, *kind) for kind, own in alike.items()]

    def _block(
        self, parameters: list[nn.Parameter], group: dict[str, Any], by_member: bool, steps: int
    ) -> _Block:
        """Each parameter's state becomes a view of the block's, under AdamW's own names."""
        factors = (self.factors if by_member else torch.ones(2, 1)).to(parameters[0], copy=True)
        flat = FlatAdamW(parameters, *torch.zeros_like(factors))
        flat.count.fill_(steps)
        for name, joined in (("exp_avg", flat.mean), ("exp_avg_sq", flat.square)):
            for parameter, part in zip(parameters, flat.split(joined), strict=True):
                state = self.state[parameter]
                state.update({name: part.copy_(state[name]) if steps else part}, step=flat.count)
        return _Block(flat, group, by_member, factors)
