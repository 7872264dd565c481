"""`cemt features`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cemt.cli import options
from cemt.cli.output import opened
from cemt.errors import InputError
from cemt.ready_made import model_folder


def features(
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    references: options.References = None,
    level: Annotated[
        str, Option(metavar="NAME", help="sentence, word or source_word: what a row stands for.")
    ] = "sentence",
    bitext: Annotated[
        tuple[str, str] | None, Option(metavar="SOURCE TARGET", help="Parallel text to train resources on.")
    ] = None,
    lm: Annotated[
        str | None, Option(metavar="ARPA", help="The target language model, instead of training one.")
    ] = None,
    wordnet: Annotated[str | None, Option(metavar="FOLDER", help="The target language's WordNet.")] = None,
    model: Annotated[
        Path | None,
        Option(
            metavar="FOLDER", parser=model_folder, help="Give the features of this model, with its resources."
        ),
    ] = None,
    format: options.Format = None,
    columns: options.Columns = None,
    subwords: options.Subwords = None,
    swap_check: options.SwapCheck = True,
    nbest: options.Nbest = None,
    encoding: options.Encoding = "utf-8",
    tokenize: options.Tokenize = "unicode",
    lowercase: options.Lowercase = True,
    top: options.Top = None,
    device: options.Device = "auto",
    plugins: options.Plugins = None,
    output: options.Output = None,
    describe: Annotated[bool, Option("--list", help="Describe every feature, and stop.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="As --list, in Markdown tables.")] = False,
) -> None:
    """Write the feature table as Parquet.

    Resources come from --model or --bitext, or else are cross-fitted from the references.
    References also add the labels as columns.
    """
    from cemt.report.feature_list import describe_features, features_page

    if markdown:
        print(features_page(), end="")
        return
    if describe:
        describe_features()
        return

    from cemt.console import track
    from cemt.corpus import Tokenizer
    from cemt.corpus.judgements import Judgements, read_judged
    from cemt.evaluation.feature_api import check_level
    from cemt.evaluation.feature_table import feature_batches
    from cemt.models import Model
    from cemt.ops import resolve_device
    from cemt.report.writers import write_parquet
    from cemt.store import Dataset, spool

    check_level(level)
    if model and (bitext or lm or wordnet):
        raise InputError(
            "A model has its own resources. Give either --model, or --bitext, --lm and --wordnet."
        )
    saved = Model.load(model, device) if model else None
    device = resolve_device(device)
    tokenizer = saved.tokenizer if saved else Tokenizer(tokenize, lowercase)
    top = top or (saved.top if saved else None)
    files = options.files_of(
        hypotheses, source, references, format, encoding, top, nbest, columns, subwords, swap_check
    )
    inputs = [*files.paths, *filter(None, [*(bitext or ()), lm, wordnet, model])]
    batches = track("Reading", read_judged(files, Judgements(), tokenizer))
    with opened(output, inputs, "parquet") as out, spool(batches) as shards:
        if not shards:
            raise InputError(f"{files.hypotheses} is empty. Give a file with hypotheses.")
        data = Dataset(shards, device)
        check_level(level, has_sources=data.sources is not None)
        rows = feature_batches(
            data,
            level,
            tokenizer,
            model=saved,
            bitext=bitext or (),
            lm=lm,
            encoding=encoding,
            wordnet=wordnet,
        )
        write_parquet(rows, out)
