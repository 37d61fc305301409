"""What a fit may use."""

from dataclasses import dataclass

DEFAULT_MEMORY = 1280 * 2**20


@dataclass(frozen=True)
class Resources:
    """What a fit may use: threads, bytes for cached features and messages, and a progress bar."""

    threads: int = 1
    max_memory: int = DEFAULT_MEMORY
    verbose: bool = False
