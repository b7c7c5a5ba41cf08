"""Annotations that many options share. Study files are validated against them."""

from typing import Annotated

from annotated_types import Ge, Gt, Interval

Count = Annotated[int, Ge(1)]
Rate = Annotated[float, Interval(ge=0, lt=1)]
Correlation = Annotated[float, Interval(ge=-1, le=1)]
NonNegative = Annotated[float, Ge(0)]
Positive = Annotated[float, Gt(0)]
