"""`cemt smt`."""

import typer

from cemt.cli.smt import align, bleu, dictionary, lm, replicate, system, vowels

app = typer.Typer(
    help="Statistical machine translation, from parallel text to N-best lists.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command()(system.train)
app.command()(system.tune)
app.command()(system.translate)
app.command()(dictionary.dictionary)
app.command()(align.align)
app.add_typer(lm.app, name="lm")
app.command()(bleu.bleu)
app.command()(vowels.vowels)
app.command()(replicate.replicate)
