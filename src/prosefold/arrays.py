"""The type of NumPy arrays, for modules that do without torch."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
