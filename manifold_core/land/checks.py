"""Checks and limits on what callers ask of a LAND."""

import numbers
from typing import Any, get_args

import numpy as np
from sklearn.utils import check_random_state

from manifold_core.land.component import Estimator


def check_count(value: object, name: str) -> int:
    """`value` as a whole number of at least 1."""
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}.")
    return int(value)


def check_option(value: object, options: Any, name: str) -> None:
    """Refuse a `value` that is not one of the Literal `options`."""
    if value not in get_args(options):
        raise ValueError(f"{name} must be one of {get_args(options)}; got {value!r}.")


def check_estimator(estimator: Estimator) -> Estimator:
    """`estimator`, if it names one."""
    check_option(estimator, Estimator, "estimator")
    return estimator


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """One integer, from which every thread makes its own generator."""
    return int(check_random_state(random_state).randint(2**31 - 1))
