"""How a long call saves itself, and resumes."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from ._checks import whole_number

PathLike: TypeAlias = str | os.PathLike[str]


@dataclass
class Saving:
    """The core resumes from the directory if it holds a checkpoint with the same settings."""

    directory: Path
    every: int | None = None
    settings: dict[str, str] = field(default_factory=dict)


class Saver:
    """Gives each of a model's calls a directory: the one that is named, and then ones within it.

    So a script that is run again finds every call's checkpoint as that call left it.
    """

    def __init__(self) -> None:
        self._calls: dict[Path, int] = {}

    def for_call(
        self,
        checkpoint: PathLike | None,
        every: int | None,
        settings: Callable[[], dict[str, object]],
    ) -> Saving | None:
        """None if there is to be no checkpoint."""
        if checkpoint is None:
            if every is not None:
                raise ValueError("every goes only with a checkpoint")
            return None
        directory = Path(checkpoint).absolute()
        if earlier := self._calls.get(directory, 0):
            directory /= f"loop-{earlier + 1}"
        texts = {name: str(value) for name, value in settings().items()}
        return Saving(directory, None if every is None else whole_number("every", every, 1), texts)

    def end_call(self, checkpoint: PathLike | None) -> None:
        """After one that has moved the model on."""
        if checkpoint is not None:
            directory = Path(checkpoint).absolute()
            self._calls[directory] = self._calls.get(directory, 0) + 1
