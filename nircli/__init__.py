"""Compare, check and edit NIR spiking-network files.

The names in `__init__.pyi`, and `nircli.testing`, are public. Every other module is private.
"""

import lazy_loader

from nircli.api.wiring import set_hooks

__version__ = "0.1.0"

# A name is imported when it is first used, so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
set_hooks()
