"""The only module that imports Lightning. Reach it through `training.train`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from domainsift.models.training import Task
from domainsift.workers import Progress


class _Module(LightningModule):
    def __init__(self, task: Task, progress: Progress) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.task, self.progress = task, progress

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.task.parameters, self.task.learning_rate, fused=True)

    def transfer_batch_to_device(self, batch: Any, *_: Any, **__: Any) -> Any:
        return batch  # the task has placed it

    def training_step(self, batch: Any) -> None:
        self.task.set_gradients(batch)
        self.optimizers().step()  # type: ignore[union-attr]
        self.progress("Training", self.global_step / self.trainer.estimated_stepping_batches)

    def on_train_epoch_end(self) -> None:
        self.trainer.should_stop = self.task.end_epoch()


def fit(task: Task, epochs: int, progress: Progress) -> None:
    trainer = Trainer(
        # The task places its own tensors. Lightning's CUDA set-up would change the current device.
        accelerator="cpu",
        devices=1,
        plugins=[LightningEnvironment()],  # not a rank of the SLURM or MPI job that it runs in
        max_epochs=epochs,
        barebones=True,
    )
    # No setting turns this off, and Lightning's handler turns SIGTERM into an exit with status 0.
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
    with _interruptible():
        trainer.fit(_Module(task, progress), task)


@contextmanager
def _interruptible() -> Iterator[None]:
    """On Ctrl-C, Lightning ignores SIGINT and exits. Off the main thread it fails to."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except (SystemExit, ValueError) as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
    finally:
        if handler is not None and signal.getsignal(signal.SIGINT) != handler:
            signal.signal(signal.SIGINT, handler)
