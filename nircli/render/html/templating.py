"""Filling in a page's template."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nircli.render.pictures.parts import LOOKS, legible
from nircli.render.wording import counted

_MOST_CHARACTERS = 300


def rendered(template: str, **values: object) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: legible(value, _MOST_CHARACTERS) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(counted=counted, looks=LOOKS)
    script = (files(__package__) / "templates" / "page.js").read_text("utf-8")
    digest = f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}"
    return templates.get_template(template).render(
        values, script=Markup(script), script_digest=digest
    )
