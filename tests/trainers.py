"""Small modules under a plain Lightning Trainer."""

import lightning as L
import torch
from frames import sales_frame

from deepshift import SalesDataModule

SALES = sales_frame(150)
STEPS = 3  # in an epoch
SMALL = {"hidden": 8, "context": 7, "members": 2, "epoch_steps": STEPS}


def sales(**settings):
    return SalesDataModule(SALES, 3, **settings)


def plain(*callbacks, **settings):
    quiet = {"max_epochs": 2, "logger": False, "enable_progress_bar": False, "accelerator": "cpu"}
    return L.Trainer(callbacks=list(callbacks), **quiet | settings)


def trained(module, *callbacks, data=None, **settings):
    trainer = plain(*callbacks, **settings)
    trainer.fit(module, datamodule=data or sales())
    return trainer


def built(module):
    module.adapt(sales())
    return module


class Normed(torch.nn.Module):
    """A network of one's own that has buffers. A stored checkpoint names it."""

    def __init__(self, shape):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(shape.past)
        self.head = torch.nn.Linear(shape.past + shape.future, shape.outputs)

    def forward(self, past, future, static):
        last = self.norm(past[:, -1])[:, None].expand(-1, future.shape[1], -1)
        return self.head(torch.cat([last, future], dim=-1))


class Weights(L.Callback):
    """The members' weights at the start, after each step and after each epoch."""

    def on_train_start(self, trainer, module):
        self.first, self.steps, self.epochs = module.weights, [], []

    def on_train_batch_end(self, trainer, module, *_):
        self.steps.append(module.weights)

    def on_train_epoch_end(self, trainer, module):
        self.epochs.append(module.weights)
