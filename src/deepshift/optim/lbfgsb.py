"""L-BFGS-B in which each member has its own bounds, history, line search and convergence."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.linalg import vecdot

from deepshift.optim.lbfgsb_model import CurvaturePairs, room
from deepshift.optim.lbfgsb_search import LineSearch

MOSTLY = 0.8  # with a smaller share still running, a CPU gains by setting those members apart
Closure = Callable[[], Tensor]  # sets the parameters' gradients and returns the losses [member]


class LBFGSB(torch.optim.Optimizer):
    """Minimises each member's loss within a box. Axis 0 of every parameter is the member.

    A step is one evaluation of the closure. A member whose line search accepts the point has done
    an iteration, and the others try another length in the next step. So no member waits for
    another's search, and on a GPU a step never waits for the device.

    Args:
        params: the weights. Any outside the box are moved onto it.
        lower, upper: a number, or anything that broadcasts to [member, weight], with the
            parameters flattened side by side. They may be infinite.
        iterations: the most that a member does.
        history: the pairs that a member remembers.
        gradient_tolerance, loss_tolerance: SciPy's `gtol` and `ftol`.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lower: Tensor | float = -torch.inf,
        upper: Tensor | float = torch.inf,
        iterations: float = 100,
        history: int = 10,
        gradient_tolerance: float = 1e-5,
        loss_tolerance: float = 2.2e-9,
    ) -> None:
        self.parameters = list(params)
        super().__init__(self.parameters, {})
        x = _side_by_side(self.parameters)
        self.lower, self.upper = (
            torch.as_tensor(bound, dtype=x.dtype, device=x.device).expand_as(x).contiguous()
            for bound in (lower, upper)
        )
        if not (self.lower <= self.upper).all():
            raise ValueError("No lower bound may be above its upper bound.")
        self.boxed = (self.upper - self.lower).isfinite().all(dim=1)
        self.most_iterations, self.slots = iterations, history
        self.gradient_tolerance, self.loss_tolerance = gradient_tolerance, loss_tolerance
        self._place(x.clamp(self.lower, self.upper))

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.param_groups.append(param_group)  # torch's own spends a second importing its compiler

    @property
    def progress(self) -> dict[str, Any]:
        """By member: `loss`, `gradient`, `iterations` and `running` (1 or 0), among others."""
        return self.state[self.parameters[0]]

    def minimise(self, closure: Closure) -> Tensor:
        """Step until every member has stopped."""
        steps_unasked = 8 if self.lower.is_cuda else 1
        while not self.progress or self.progress["running"].any():
            for _ in range(steps_unasked):
                self.step(closure)
        return self.progress["loss"]

    @torch.no_grad()
    def step(self, closure: Closure) -> Tensor:  # type: ignore[override]
        x, state = _side_by_side(self.parameters), self.progress
        if state:
            self._advance(x, closure)
        else:
            loss, gradient = self._evaluate(x, closure)
            state["loss"], state["gradient"] = loss, gradient
            state["iterations"] = torch.zeros_like(loss)
            state["running"] = (loss.isfinite() & self._unfinished(x)).to(x.dtype)
            state["history"] = vars(CurvaturePairs.empty(x, self.slots))
            state["search"] = vars(LineSearch.fresh(loss))
        return state["loss"]

    def _advance(self, x: Tensor, closure: Closure) -> None:
        state = self.progress
        history, search = CurvaturePairs(**state["history"]), LineSearch(**state["search"])
        loss, gradient, running = state["loss"], state["gradient"], state["running"] > 0

        # A member in mid-search has not moved, so it finds the same aim again.
        model = history.model(x, gradient, self.lower, self.upper)
        if x.is_cuda or running.float().mean() > MOSTLY:
            aim = model.minimiser()
        else:
            members = running.nonzero()[:, 0]
            aim = x.index_copy(0, members, model.of(members).minimiser())
        aim = aim.where((running & (vecdot(aim - x, gradient) < 0))[:, None], x)
        direction = aim - x
        origin = torch.stack([torch.zeros_like(loss), loss, vecdot(direction, gradient)])
        longest = room(x, direction, self.lower, self.upper).amin(dim=1).clamp_(1, 1e10)
        # With no history the model knows nothing of scale, and only a box can stand in for it.
        blind = history.count == 0
        first = (1 / direction.norm(dim=1)).clamp_(max=1).where(blind & ~self.boxed, 1)
        longest.masked_fill_(self.boxed & (state["iterations"] == 0), 1)
        length = search.propose(origin, first, longest)

        trial = x.lerp(aim, length[:, None]).clamp_(self.lower, self.upper)
        new_loss, new_gradient = self._evaluate(trial, closure)
        probe = torch.stack([length, new_loss, vecdot(direction, new_gradient)])
        accepted, failed = search.judge(origin, probe, longest)

        curved = probe[2] - origin[2] > torch.finfo(x.dtype).eps * -origin[2]
        history.remember(trial - x, new_gradient - gradient, accepted & curved)
        stuck, restarting = failed & blind, failed & running
        if x.is_cuda or restarting.any():
            history.forget(restarting)

        x = trial.where(accepted[:, None], x)
        self._place(x)
        state["loss"] = new_loss.where(accepted, loss)
        state["gradient"] = new_gradient.where(accepted[:, None], gradient)
        state["iterations"] = state["iterations"] + accepted
        size = loss.abs().maximum(new_loss.abs()).clamp_(min=1)
        level = accepted & (loss - new_loss <= self.loss_tolerance * size)
        state["running"] = (running & ~stuck & ~level & self._unfinished(x)).to(x.dtype)

    def _unfinished(self, x: Tensor) -> Tensor:
        projected = self.progress["gradient"].clamp(x - self.upper, x - self.lower)
        steep = projected.abs_().amax(dim=1) > self.gradient_tolerance
        return steep & (self.progress["iterations"] < self.most_iterations)

    def _evaluate(self, x: Tensor, closure: Closure) -> tuple[Tensor, Tensor]:
        self._place(x)
        for parameter in self.parameters:
            parameter.grad = None
        with torch.enable_grad():
            loss = closure()
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        return loss.detach().to(x.dtype), _side_by_side(gradients)

    def _place(self, x: Tensor) -> None:
        parts = x.split([parameter[0].numel() for parameter in self.parameters], dim=1)
        for parameter, part in zip(self.parameters, parts, strict=True):
            parameter.detach().copy_(part.view(parameter.shape))


def _side_by_side(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().reshape(len(tensor), -1) for tensor in tensors], dim=1)
