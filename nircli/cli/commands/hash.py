"""`nir hash`."""

import click

from nircli.cli import output
from nircli.cli.base import FILE, format_option, nir_command
from nircli.cli.support.folders import with_wildcards_expanded
from nircli.errors import NirError

_EXAMPLES = """
    nir hash model.nir
    nir hash runs/*.nir | sort
"""


@nir_command("hash", examples=_EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@format_option("text", "json")
def command(files: tuple[str, ...], output_format: str) -> int:
    """Print a digest of each model, however it is stored.

    Two digests are equal exactly when `nir diff --by name` says that the models are the same.
    """
    from nircli.compare.digest import model_digest
    from nircli.git.revisions import open_model

    files = tuple(with_wildcards_expanded(files))
    digests = []
    for file in files:
        try:
            with open_model(file) as graph:
                digest = model_digest(graph)
        except NirError as error:
            output.print_error(error)
            continue
        digests.append({"path": file, "digest": digest})
        if output_format == "text":
            output.emit_plain(f"{digest}  {file}")
    if output_format == "json":
        output.emit_json({"schema": 1, "files": digests})
    return 0 if len(digests) == len(files) else 2
