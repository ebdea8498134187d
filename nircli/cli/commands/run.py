"""`nir run`."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import click

from nircli.cli import output
from nircli.cli.base import FILE, config_path, format_option, nir_command, report_option, was_typed
from nircli.cli.support import run_options
from nircli.cli.support.data_options import input_from, input_options

_EXAMPLES = """
    nir run model.nir
    nir run model.nir --input test.npy --labels y.npy --min-accuracy 95%
    nir run model.nir --input shd_test.h5 --bin 10ms --readout lif2:v --decode max
    nir run model.nir --input test.npy --like norse -o run.html
    nir run model.nir --input x.npy --hold 25 --record type:LIF --save all.npz
    nir run model.nir --input test.npy --expect recording.npy
"""


@nir_command("run", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@input_options
@run_options.scoring_flags
@click.option(
    "--like",
    default="trained",
    metavar="NAME",
    help=f"As trained (the default), or as an importer or chip would: {run_options.TARGETS}.",
)
@run_options.reading_flags()
@run_options.scaling_flag
@click.option(
    "--min-accuracy",
    type=run_options.Fraction(),
    metavar="A",
    help="Exit 1 below this, such as 95%.",
)
@run_options.expect_flag
@click.option("--record", multiple=True, metavar="SELECTOR", help="Save these nodes too.")
@click.option(
    "--save",
    type=FILE,
    metavar="OUT",
    callback=lambda _context, _option, path: output.note_report(path),
    help="Write the Outputs to a .npy, .npz or .h5.",
)
@click.option("--sample", type=int, metavar="N", help="The sample that a page draws first.")
@format_option("text", "json", "html")
@report_option
def command(file: str, save: str | None, output_format: str, out: str | None, **flags: Any) -> int:
    """Run a model as it was trained, or as an importer or a chip would.

    Reports each layer's activity, the synaptic operations and, with --labels, the accuracy.
    Without --input, the model is fed seeded random spikes. With --expect it exits 1 unless the
    run is that recording, and searches for the flags under which it is.
    """
    from nircli.git.revisions import open_model
    from nircli.storage.arrays import scratch_array
    from nircli.storage.atomic import replacing
    from nircli.workflows.preparing import import_obstacle, runnable, set_up
    from nircli.workflows.running import Requests, run_model
    from nircli.workflows.saving import check_destination, save_run

    data, reading = input_from(flags), run_options.reading_from(flags)
    if was_typed("record") and not save:
        raise click.UsageError("--record needs a place to put it: --save OUT.npz")
    if was_typed("sample") and output_format != "html":
        raise click.UsageError("--sample picks the sample that a page draws: -o run.html")
    requests = Requests(
        flags["min_accuracy"],
        run_options.recordings_from(flags),
        flags["record"] if save else (),
        scratch_array if save else None,
        sample=flags["sample"],
    )
    with open_model(file) as graph, ExitStack() as saving:
        setup = set_up(runnable(graph), reading, flags["readout"], flags["decode"])
        if save:
            check_destination(save, setup.program, requests.record)
        target = saving.enter_context(replacing(save)) if save else None
        run = replace(
            run_model(setup, data, requests),
            config=config_path(),
            obstacle=import_obstacle(graph, setup.program.framework),
        )
        if save and target:
            save_run(run, setup.program, target, save)
        if output_format == "json":
            output.emit_json(run.to_dict(), out)
        elif output_format == "html":
            from nircli.render.html.run_page import run_page

            output.emit_document(run_page(run), out)
        else:
            from nircli.render.terminal.run import run_lines

            output.emit(run_lines(run, output.width(), save), out)
    return int(run.failed)
