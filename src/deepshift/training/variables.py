"""A network's variables as its windows order them, and which of them each member may see."""

import torch
from torch import Tensor

from deepshift.features.layout import Layout, lag_names
from deepshift.nn.constants import WithConstants
from deepshift.nn.inputs import Counts, Inputs, Shape
from deepshift.training.recipe import Recipe

Names = tuple[list[str], list[str]]  # real, categorical
ALWAYS = ("level", "observed", "position")


def variables_of(layout: Layout) -> tuple[Names, Names, Names]:
    """Static, past and known. With no other real known input, a day's position stands in."""

    def joined(own: list[str], *groups: str) -> Names:
        parts = [layout.inputs(group) for group in groups]
        return own + [n for real, _ in parts for n in real], [n for _, c in parts for n in c]

    real, codes = joined([], "known", "dated", "outlooks")
    known = (real or ["position"], codes)
    return joined(["level"], "static"), joined(["sales", "observed"], "past"), known


def shape_of(layout: Layout, recipe: Recipe, sales: int = 0) -> Shape:
    static, past, known = (Counts(len(real), len(codes)) for real, codes in variables_of(layout))
    categories, outputs = layout.columns.categories, len(recipe.quantiles)
    return Shape(recipe.context, layout.horizon, static, past, known, categories, outputs, sales)


class FeatureMask(WithConstants):
    """Zeroes, for each member, the inputs that are not among its `top` selected features."""

    static: Tensor
    past: Tensor
    known: Tensor

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__()
        layout.check_selection(recipe.context)
        self.active = recipe.select is not None
        allowed = [{*ALWAYS, *(recipe.select or [])[:top]} for top in recipe.each("top")]

        def mask(names: list[str]) -> Tensor:  # [member, variable]
            return torch.tensor(
                [[bool({n, n.partition("=")[0]} & own) for n in names] for own in allowed]
            )

        static, past, known = (mask(real) for real, _ in variables_of(layout))
        by_day = past[:, None].repeat(1, recipe.context, 1)
        by_day[..., 0] = mask(lag_names(recipe.context)[::-1])  # the sales themselves
        masks = {
            "static": static[:, None],
            "past": by_day[:, :, None],
            "known": known[:, None, None],
        }
        for name, kept in masks.items():
            self.register_constant(name, kept.float())

    def forward(self, inputs: Inputs) -> Inputs:
        if not self.active:
            return inputs
        masked = zip(inputs, (self.static, self.past, self.known), strict=True)
        return Inputs(*(group._replace(real=group.real * kept) for group, kept in masked))
