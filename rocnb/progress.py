"""Progress bars that appear only when work turns out to be long."""

import os
import sys
from typing import Any

from tqdm import tqdm

# Set in the kernels that build a report, where the builder shows the bar instead.
RUN_FOLDER_VARIABLE = "ROCNB_RUN_FOLDER"


def progress_bar(total: int, label: str, delay: float = 2, hidden: bool = False) -> Any:
    """Return a bar that is drawn on a terminal or in a notebook after ``delay`` seconds."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    hidden = hidden or RUN_FOLDER_VARIABLE in os.environ or not watched
    return tqdm(
        total=total, desc=label, delay=delay, leave=False, disable=hidden, unit="step", miniters=0
    )
