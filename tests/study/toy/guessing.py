"""A method that can be made to fail, and to wait until a test lets it go on."""

import time
from pathlib import Path

from tuning import CHANCE


def guess(data, model, rng, *, draws: int = 3, failing: float = 0.0):
    while Path("hold").exists():
        Path("waiting").touch()
        time.sleep(0.05)
    if rng.random() < failing:
        raise ZeroDivisionError("bad luck")
    for _ in range(draws):
        yield data.fill(rng.random(len(data.gaps)) < CHANCE)
