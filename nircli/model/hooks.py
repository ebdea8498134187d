"""Functions of the higher layers, which users reach through methods of a model or a result.

No import points up, so `nircli.api.wiring` sets them when the package is imported.
"""

from collections.abc import Callable
from typing import Any

to_nir: Callable[..., Any]
