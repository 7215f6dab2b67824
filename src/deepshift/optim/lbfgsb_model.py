"""The quadratic model of L-BFGS-B and its minimiser in a box (Byrd, Lu, Nocedal and Zhu, 1995).

Points are [member, weight]. The model's Hessian is B = θI − Vᵀ N⁻¹ V, where the rows of V are the
latest changes of gradient (Y) and then of position (S), and N = [[−D, Lᵀ/θ], [L/θ, SSᵀ/θ]].
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.linalg import solve_ex, vecdot
from torch.nn import functional as F

FEW_BREAKPOINTS = 0  # tried first, as most searches for the Cauchy point pass none


def room(x: Tensor, direction: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """How many times `direction` each weight can move before it meets its bound."""
    times = torch.maximum((upper - x).div_(direction), (lower - x).div_(direction))
    return times.nan_to_num_(nan=torch.inf, posinf=torch.inf)


@dataclass
class CurvaturePairs:
    """Each member's latest pairs (y, s), in a ring. An empty slot has no effect on the model."""

    vectors: Tensor  # V: [member, 2 × slot, weight]
    products: Tensor  # [[0, Lᵀ], [L, SSᵀ]]; L holds s · y where s is the newer
    diagonal: Tensor  # [−D, 0]: [member, 2 × slot]; D holds each pair's s · y
    theta: Tensor  # [member, 1]
    count: Tensor  # [member]: pairs remembered since the last reset

    @classmethod
    def empty(cls, x: Tensor, slots: int) -> Self:
        (members, weights), rows = x.shape, 2 * slots
        shapes = [(rows, weights), (rows, rows), (rows,), (1,), ()]
        history = cls(*(x.new_zeros(members, *shape) for shape in shapes))
        history.forget(x.new_ones(members, dtype=torch.bool))
        return history

    def forget(self, members: Tensor) -> None:
        self.vectors.masked_fill_(members[:, None, None], 0)
        self.products.masked_fill_(members[:, None, None], 0)
        self.diagonal.masked_fill_(members[:, None], -1)
        self.theta.masked_fill_(members[:, None], 1)
        self.count.masked_fill_(members, 0)

    def remember(self, s: Tensor, y: Tensor, members: Tensor) -> None:
        """Put a pair in place of the oldest, for the `members` that are true."""
        slots = self.diagonal.shape[1] // 2
        each = torch.arange(len(s), device=s.device)[:, None]
        rows = self.count.long()[:, None] % slots + torch.arange(2, device=s.device) * slots
        chosen = members[:, None, None]

        # Scaling a pair leaves B as it is, and keeps N well conditioned in single precision.
        pair = torch.stack([y, s], dim=1).div_(s.norm(dim=1)[:, None, None])
        pair = pair.where(chosen, self.vectors[each, rows])
        self.vectors[each, rows] = pair
        with_s = pair[:, 1:] @ self.vectors.mT  # [member, 1, 2 × slot]
        curvature = with_s[:, 0].gather(1, rows[:, :1])
        with_s.scatter_(2, rows[:, None, :1], 0)

        products = torch.where(chosen, F.pad(with_s, (0, 0, 1, 0)), self.products[each, rows])
        self.products[each, rows] = self.products.mT[each, rows] = products
        diagonal = F.pad(-curvature, (0, 1))
        self.diagonal[each, rows] = diagonal.where(chosen[:, 0], self.diagonal[each, rows])
        theta = vecdot(pair[:, 0], pair[:, 0])[:, None] / curvature
        self.theta.copy_(theta.where(chosen[:, 0], self.theta))
        self.count += members

    def model(self, x: Tensor, gradient: Tensor, lower: Tensor, upper: Tensor) -> "QuadraticModel":
        middle = self.products / self.theta[..., None]
        middle.diagonal(dim1=1, dim2=2).add_(self.diagonal)
        return QuadraticModel(x, gradient, lower, upper, self.vectors, middle, self.theta)


@dataclass
class QuadraticModel:
    """m(x + z) = gradient · z + z · Bz / 2, for x + z from `lower` to `upper`."""

    x: Tensor
    gradient: Tensor
    lower: Tensor
    upper: Tensor
    vectors: Tensor  # V
    middle: Tensor  # N
    theta: Tensor

    def of(self, members: Tensor) -> "QuadraticModel":
        return QuadraticModel(*(part.index_select(0, members) for part in vars(self).values()))

    @torch.inference_mode()
    def minimiser(self) -> Tensor:
        """The point that the line search aims at."""
        cauchy, free = self.cauchy_point()
        unbounded = self.subspace_minimum(cauchy, free)
        # Morales and Nocedal (2011): project it, unless that leads uphill; then stop at the box.
        projected = unbounded.clamp(self.lower, self.upper)
        downhill = vecdot(projected - self.x, self.gradient)[:, None] < 0
        share = room(cauchy, unbounded - cauchy, self.lower, self.upper).amin(1, keepdim=True)
        share = share.clamp(max=1).masked_fill_(downhill, 1)
        return cauchy.lerp(unbounded, share).clamp_(self.lower, self.upper)

    def cauchy_point(self) -> tuple[Tensor, Tensor]:
        """The first minimum along the projected gradient path, and 1 for each weight still free."""
        breakpoints = room(self.x, -self.gradient, self.lower, self.upper)
        # A GPU takes all segments at once, as asking whether a few were enough would stall it.
        time = self._cauchy_time(
            breakpoints, self.x.shape[1] if self.x.is_cuda else FEW_BREAKPOINTS
        )
        # Going twice as far puts the other weights exactly on their bounds, despite rounding.
        free = (breakpoints - time).sign_().clamp_(min=0)
        point = self.x.addcmul(self.gradient * (free - 2), time)
        return point.clamp_(self.lower, self.upper), free

    def _cauchy_time(self, breakpoints: Tensor, passed: int) -> Tensor:
        """[member, 1]. Tries the segments between the first `passed` breakpoints side by side."""
        moving = breakpoints.sign()
        direction = -self.gradient * moving
        weights = direction.shape[1]
        passed = min(passed, weights)
        ahead = F.pad(breakpoints / moving, (0, 1), value=torch.inf)  # 0 / 0 for those at a bound
        ahead.nan_to_num_(nan=torch.inf, posinf=torch.inf)
        nearest = ahead.topk(passed + 1, largest=False) if passed else ahead.min(1, keepdim=True)
        ends, order = nearest  # [member, segment]
        met = ends[:, :-1].isfinite()
        starts = F.pad(ends[:, :-1], (1, 0))
        order = order[:, :-1].clamp(max=weights - 1)

        # On a segment z(t) = fixed + t × d, where d lacks the weights that have met their bounds.
        lost = direction.gather(1, order) * met
        rest = direction.scatter_add(1, order, -lost)
        lost_v = self.vectors.gather(2, order[:, None].expand(-1, self.middle.shape[1], -1))
        lost_v *= lost[:, None]  # [member, 2 × slot, breakpoint]
        d_d = _sums_to_end(lost.square(), vecdot(rest, rest)[:, None])
        v_d = _sums_to_end(lost_v, (rest[:, None] @ self.vectors.mT).mT)
        v_fixed = F.pad((lost_v * ends[:, :-1].where(met, 0)[:, None]).cumsum(-1), (1, 0))
        solved = _solve_by_blocks(self.middle, v_d, diagonal_corner=True)
        curvature = self.theta * d_d - vecdot(solved, v_d, dim=1)
        curvature = curvature.maximum(torch.finfo(d_d.dtype).eps * self.theta * d_d)
        minima = ((d_d + vecdot(solved, v_fixed, dim=1)) / curvature).nan_to_num_(nan=0)

        time = minima.maximum(starts).where(minima < ends, torch.inf).amin(1, keepdim=True)
        if passed < weights and len(further := time[:, 0].isinf().nonzero()[:, 0]):
            time[further] = self.of(further)._cauchy_time(breakpoints[further], 8 * (passed + 1))
        return time

    def subspace_minimum(self, cauchy: Tensor, free: Tensor) -> Tensor:
        """The model's minimum over the free weights, with the others as at the Cauchy point."""
        scaled = free / self.theta
        step = (cauchy - self.x).mul_(1 - free).addcmul_(self.gradient, scaled, value=-1)
        free_vectors = self.vectors * scaled[:, None]
        reduced = self.middle.baddbmm(free_vectors, self.vectors.mT, alpha=-1)
        solved = _solve_by_blocks(reduced, (step[:, None] @ self.vectors.mT).mT)
        step += (solved.mT @ free_vectors)[:, 0]
        return cauchy.lerp(self.x + step, free)


def _solve_by_blocks(matrix: Tensor, right: Tensor, diagonal_corner: bool = False) -> Tensor:
    """Solve [[−P, Qᵀ], [Q, R]] u = right, where P and R + Q P⁻¹ Qᵀ are positive definite.

    LAPACK takes several times as long over the whole as over the two halves.
    """
    half = matrix.shape[1] // 2
    corner, q, r = matrix[:, :half, :half], matrix[:, half:, :half], matrix[:, half:, half:]
    top = torch.cat([q.mT, right[:, :half]], dim=2)
    if diagonal_corner:
        top /= corner.diagonal(dim1=1, dim2=2)[..., None]
    else:
        top = solve_ex(corner, top).result
    bottom = torch.cat([r, right[:, half:]], dim=2).sub_(q @ top)
    second = solve_ex(bottom[..., :half], bottom[..., half:]).result
    return torch.cat([top[..., half:] - top[..., :half] @ second, second], dim=1)


def _sums_to_end(terms: Tensor, last: Tensor) -> Tensor:
    """Summed from the end, as taking terms off a total would cancel its digits."""
    return torch.cat([last, terms.flip(-1)], dim=-1).cumsum(-1).flip(-1)
