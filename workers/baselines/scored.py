"""What a baseline makes of some texts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FEWEST_TOKENS = 2


@dataclass(frozen=True)
class Scored:
    columns: dict[str, NDArray[np.float32]]
    """NaN where a text has no score."""
    truncated: int
    """The texts that were cut to the model's window."""

    @property
    def unscored(self) -> int:
        return int(np.isnan(list(self.columns.values())).any(0).sum())


def is_scorable(text: str, tokens: int) -> bool:
    """`tokens` leaves out those that the tokenizer puts around every text."""
    return tokens >= FEWEST_TOKENS and not text.isspace()
