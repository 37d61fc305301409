"""What a fit may use."""

from dataclasses import dataclass

DEFAULT_MEMORY = 1280 * 2**20


@dataclass(frozen=True)
class Resources:
    """What a fit may use.

    Parameters
    ----------
    threads : int, default 1
    max_memory : int, default 1.25 GiB
        Bytes for cached features and messages.
    verbose : bool, default False
        Whether to show a progress bar.
    """

    threads: int = 1
    max_memory: int = DEFAULT_MEMORY
    verbose: bool = False
