"""Tensors that never change, such as masks."""

from collections.abc import Callable
from typing import Self

from torch import Tensor, nn


class WithConstants(nn.Module):
    """Its constants follow it to another device or dtype, as buffers do, but are no buffers.

    Weight averaging averages buffers too, which makes NaN of -inf and can round an index down.
    """

    _constants: tuple[str, ...] = ()

    def register_constant(self, name: str, value: Tensor) -> None:
        self._constants += (name,)
        setattr(self, name, value)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for name in self._constants:
            setattr(self, name, fn(getattr(self, name)))
        return super()._apply(fn, recurse)
