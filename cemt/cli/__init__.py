"""The `cemt` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys

import typer

from cemt.cli import (
    cache,
    check,
    compare,
    evaluate,
    features,
    filter,
    generate,
    highlight,
    label,
    score,
    select,
    serve,
    smt,
    summary,
)
from cemt.errors import InputError

app = typer.Typer(
    help="Confidence estimation for machine translation: how likely is each sentence and word to be right?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command(
    add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def train(context: typer.Context) -> None:
    """Train a model, from Hydra's key=value settings."""
    from cemt.training.app import train

    train(context.args)


app.command()(check.check)
app.command()(score.score)
app.command()(filter.filter)
app.command()(summary.summary)
app.command()(highlight.highlight)
app.command()(select.select)
app.command()(serve.serve)
app.command()(evaluate.evaluate)
app.command()(label.label)
app.command()(features.features)
app.command()(compare.compare)
app.command()(generate.generate)
app.command()(cache.cache)
app.add_typer(smt.app, name="smt")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What the user can mend ends in one message, not a traceback."""
    try:
        app(arguments, prog_name="cemt")
    except (InputError, OSError, MemoryError) as error:
        from cemt.console import say_error

        say_error(error)
        sys.exit(1)
