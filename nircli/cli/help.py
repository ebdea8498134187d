"""Lay out a command's help: its flags in sections, and its examples."""

import inspect

import click

# A command with no more flags than this lists them all together.
MOST_FLAGS_IN_A_LIST = 14
# The sections of a long help, in order. A flag that is not named here comes first, in "Options".
_SECTIONS = {
    "What to compare": (
        "--by --close --rtol --atol --ignore --ignore-node --ignore-field --ignore-values "
        "--flatten --run --blame"
    ),
    "Data": "--input --batch-first --time-first --hold --bin --clip --steps",
    "Random spikes, without --input": "--samples --rate --seed",
    "Scoring": "--labels --readout --decode",
    "Arithmetic": "--like --trained-in --dt --reset --scaling",
    "Gates": "--fail-on --max-drop --min-agreement --min-accuracy --expect",
    "Output": (
        "--output --in-place --dry-run --force --log --format --quiet --stat --verbose "
        "--record --save --sample"
    ),
    "General": "--color --config --no-config --version --help",
}
_SECTION_OF_FLAG = {flag: title for title, flags in _SECTIONS.items() for flag in flags.split()}


def write_options(ctx: click.Context, formatter: click.HelpFormatter) -> None:
    """List the command's flags, in sections if there are many."""
    rows = []
    for option in ctx.command.get_params(ctx):
        row = option.get_help_record(ctx)
        if row and isinstance(option, click.Option):
            rows.append((max(option.opts, key=len), row))

    sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *_SECTIONS)}
    for flag, row in rows:
        if len(rows) > MOST_FLAGS_IN_A_LIST:
            sections[_SECTION_OF_FLAG.get(flag, "Options")].append(row)
        else:
            sections["Options"].append(row)

    # One width for all sections, so that the descriptions line up.
    width = max(len(usage) for _, (usage, _) in rows)
    for title, section in sections.items():
        if section:
            with formatter.section(title):
                formatter.write_dl([(usage.ljust(width), text) for usage, text in section])


def write_examples(formatter: click.HelpFormatter, examples: str) -> None:
    with formatter.section("Examples"):
        for example in inspect.cleandoc(examples).splitlines():
            formatter.write(f"  {example}".rstrip() + "\n")
