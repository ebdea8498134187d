# The public names. `__init__.py` reads this file too.
from .api.checking import check as check
from .api.checking import fix as fix
from .api.comparing import diff as diff
from .api.editing import compose as compose
from .api.editing import extract as extract
from .api.editing import flatten as flatten
from .api.editing import insert as insert
from .api.editing import nest as nest
from .api.editing import remove as remove
from .api.editing import rename as rename
from .api.editing import replace as replace
from .api.editing import rewire as rewire
from .api.editing import simplify as simplify
from .api.editing import stamp as stamp
from .api.files import load as load
from .api.files import save as save
from .api.origin import origin as origin
from .api.porting import convert as convert
from .api.porting import quantize as quantize
from .api.running import run as run
from .errors import NirError as NirError
from .model.graph import Graph as Graph
from .model.node import Node as Node

__version__: str
