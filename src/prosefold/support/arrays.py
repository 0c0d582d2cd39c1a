"""The type of NumPy arrays, for modules that do without torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NOTHING: Array = np.empty(0, np.int64)
