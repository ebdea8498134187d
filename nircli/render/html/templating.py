"""Filling in a page's template."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nircli.render.pictures.parts import LOOKS, legible
from nircli.render.wording import counted

_MOST_CHARACTERS = 400


def rendered(template: str, **values: object) -> str:
    """Return the filled template. Every value is escaped, unless it is `Markup`."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_made_legible,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    script = (files(__package__) / "templates" / "page.js").read_text("utf-8")
    # The page's security policy lets only the script with this digest run.
    digest = f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}"
    environment.globals.update(
        counted=counted, looks=LOOKS, script=Markup(script), script_digest=digest
    )
    return environment


def _made_legible(value: object) -> object:
    return legible(value, _MOST_CHARACTERS) if type(value) is str else value
