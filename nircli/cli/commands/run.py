"""`nir run`."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import click

from nircli.cli import output
from nircli.cli.base import FILE, config_path, format_option, nir_command, report_option, was_typed
from nircli.cli.support.data_options import input_from, input_options
from nircli.cli.support.run_options import FRAMEWORKS, Fraction, folder_of, path_flag, reset_option

_EXAMPLES = """
    nir run model.nir
    nir run model.nir --input test.npy --labels y.npy --min-accuracy 95%
    nir run model.nir --input test.npy --like norse -o run.html
    nir run model.nir --input x.npy --hold 25 --record type:LIF --save all.npz
    nir run model.nir --input test.npy --expect chip.npy
"""


@nir_command("run", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@input_options
@click.option("--like", default="nir", metavar="NAME", help=f"Whose arithmetic: {FRAMEWORKS}.")
@click.option(
    "--dt", type=float, metavar="S", help="The time step. [the framework's, or the file's]"
)
@reset_option
@click.option(
    "--min-accuracy", type=Fraction(), metavar="A", help="Exit 1 below this, such as 95%."
)
@click.option(
    "--expect", type=FILE, metavar="REC.npy", help="Exit 1 unless the Output is this recording."
)
@click.option("--record", multiple=True, metavar="SELECTOR", help="Save these nodes too.")
@click.option("--save", type=FILE, metavar="OUT", help="Write the Outputs to a .npy, .npz or .h5.")
@format_option("text", "json", "html")
@report_option
def command(file: str, save: str | None, output_format: str, out: str | None, **flags: Any) -> int:
    """Run a model, as the format or any framework would.

    Reports each layer's activity, the synaptic operations and, with --labels, the accuracy.
    Without --input, the model is fed seeded random spikes.
    """
    from nircli.frameworks.framework import load_framework
    from nircli.git.revisions import open_model
    from nircli.simulate.program import Arithmetic, Program
    from nircli.storage.arrays import scratch_array
    from nircli.storage.atomic import replacing
    from nircli.workflows.preparing import import_obstacle, runnable
    from nircli.workflows.running import Requests, run_program
    from nircli.workflows.saving import check_destination, save_run

    options, expect = input_from(flags), path_flag(flags, "expect")
    framework = load_framework(flags["like"], folder_of("like"))
    arithmetic = Arithmetic(framework, flags["dt"], flags["reset"])
    if was_typed("record") and not save:
        raise click.UsageError("--record needs a place to put it: --save OUT.npz")
    record = flags["record"] if save else ()
    read = [file, *filter(None, (options.input, options.labels, expect))]
    output.refuse_to_overwrite(save, *read)
    output.refuse_to_overwrite(out, *read)
    allocate = scratch_array if save else None
    requests = Requests(flags["min_accuracy"], expect, record, allocate, output_format == "html")
    with open_model(file) as graph, ExitStack() as saving:
        program = Program(runnable(graph), arithmetic)
        if save:
            check_destination(save, program, record)
        target = saving.enter_context(replacing(save)) if save else None
        run = replace(
            run_program(program, options, requests),
            config=config_path(),
            obstacle=import_obstacle(graph, framework),
        )
        if save and target:
            save_run(run, target, save)
        if output_format == "json":
            output.emit_json(run.to_dict(), out)
        elif output_format == "html":
            from nircli.render.html.run_page import run_page

            output.emit_document(run_page(run), out)
        else:
            from nircli.render.terminal.run import run_lines

            output.emit(run_lines(run, output.width(), save), out)
    return int(run.failed)
