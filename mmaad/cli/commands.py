"""Each command calls the function of the same name in `mmaad`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import mmaad
from mmaad.cli.options import (
    Classes,
    Columns,
    Field,
    Keep,
    Labels,
    Rate,
    Scans,
    Seed,
    Settings,
    parse_rate,
    parse_settings,
)

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        print(mmaad.__version__)
        raise Exit


@app.callback()
def _main(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Label a few hundred points of a 3D scan and get every point classified."""


@app.command()
def inspect(scans: Scans, columns: Columns = None, keep: Keep = None) -> None:
    """Show each scan's format, size, channels and classes."""
    print(*mmaad.inspect(scans, columns=columns, keep=keep), sep="\n")


@app.command()
def recommend(
    scans: Scans,
    labels: Labels,
    clicks: Annotated[int | None, Option(help="How many points, over all scans.")] = None,
    rate: Rate = None,
    method: Annotated[
        str, Option(metavar="NAME|CONFIG", help="rounds, less-is-more, random, or a config file.")
    ] = "rounds",
    find: Annotated[str | None, Option(metavar="CLASS", help="Ask for lookalikes of this class's answers.")] = None,
    checkpoint: Annotated[Path | None, Option(help="A trained pretext model, for less-is-more.")] = None,
    seed: Seed = 0,
    cfg_options: Settings = None,
    export: Annotated[Path | None, Option(metavar="TXT", help="Also write the open points for CloudCompare.")] = None,
    columns: Columns = None,
    keep: Keep = None,
) -> None:
    """Add the points that are most worth labelling to the click file."""
    mmaad.recommend(
        scans,
        labels,
        clicks,
        export=export,
        columns=columns,
        keep=keep,
        rate=parse_rate(rate),
        method=method,
        find=find,
        checkpoint=checkpoint,
        seed=seed,
        cfg_options=parse_settings(cfg_options),
    )


@app.command()
def label(
    scans: Scans,
    labels: Labels,
    classes: Classes = None,
    port: Annotated[int | None, Option(help="On loopback. The default is 8765, or else a free one.")] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
    seed: Seed = 0,
    columns: Columns = None,
    keep: Keep = None,
) -> None:
    """Label recommended points in the browser, one key a point."""
    mmaad.label(
        scans, labels, classes=classes, port=port, browser=not no_browser, seed=seed, columns=columns, keep=keep
    )


@app.command()
def simulate(
    scans: Scans,
    labels: Labels,
    clicks: Annotated[int | None, Option(help="Draw this many labels over all scans.")] = None,
    rate: Rate = None,
    per_object: Annotated[bool, Option("--per-object", help="Draw one label a true object.")] = False,
    answer: Annotated[bool, Option("--answer", help="Answer the open rows.")] = False,
    clusters: Annotated[int | None, Option(help="Gather each scan's labels in this many clusters.")] = None,
    classes: Classes = None,
    seed: Seed = 0,
    columns: Columns = None,
    keep: Keep = None,
) -> None:
    """Stand in for a person: write clicks from the scans' true classes."""
    mmaad.simulate(
        scans,
        labels,
        columns=columns,
        keep=keep,
        clicks=clicks,
        rate=parse_rate(rate),
        per_object=per_object,
        answer=answer,
        clusters=clusters,
        classes=classes,
        seed=seed,
    )


@app.command()
def train(
    scans: Scans,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    labels: Annotated[Path | None, Option(metavar="CSV", help="The click file; else the scans' own classes.")] = None,
    classes: Classes = None,
    recipe: Annotated[str, Option(metavar="NAME|CONFIG", help="A shipped recipe, or a config file.")] = "default",
    seed: Seed = 0,
    cfg_options: Settings = None,
    columns: Columns = None,
    keep: Keep = None,
) -> None:
    """Train a model from scans and clicks."""
    mmaad.train(
        scans,
        labels,
        output,
        columns=columns,
        keep=keep,
        classes=classes,
        recipe=recipe,
        seed=seed,
        cfg_options=parse_settings(cfg_options),
    )


@app.command()
def predict(
    model: Annotated[Path, Argument(help="The model file.", show_default=False)],
    scans: Scans,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the classified copies.")],
    confidence: Annotated[bool, Option("--confidence", help="Add each point's confidence as a field.")] = False,
    anchors: Annotated[Path | None, Option(metavar="CSV", help="Positions for a model with LabelAttention.")] = None,
    format: Annotated[str | None, Option(help="Write las, laz, ply, pcd, xyz, txt, csv or npy instead.")] = None,
    field: Field = None,
    columns: Columns = None,
    keep: Keep = None,
) -> None:
    """Write a copy of each scan with every point classified."""
    mmaad.predict(
        model,
        scans,
        output,
        format=format,
        field=field,
        columns=columns,
        keep=keep,
        confidence=confidence,
        anchors=anchors,
    )


@app.command()
def evaluate(
    predictions: Annotated[Path, Argument(metavar="DIR", help="What predict wrote.", show_default=False)],
    truth: Annotated[list[Path], Option(metavar="SCAN...", help="The scans with their true classes.")],
    classes: Classes = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    report: Annotated[
        Path | None, Option(metavar="[HTML]", help="Also write a page with pictures: report.html.")
    ] = None,
    field: Field = None,
    columns: Columns = None,
    keep: Keep = None,
) -> None:
    """Score predictions against true classes."""
    scores = mmaad.evaluate(predictions, truth, field=field, columns=columns, keep=keep, classes=classes, report=report)
    print(json.dumps(asdict(scores), indent=1) if as_json else scores)
    if report:
        print(f"Wrote {report}", file=sys.stderr)


@app.command()
def show(
    scan: Annotated[Path, Argument(metavar="SCAN", show_default=False)],
    labels: Annotated[Path | None, Option(metavar="CSV", help="Mark this click file's answers.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="PNG", help="Save a picture instead.")] = None,
    field: Field = None,
    columns: Columns = None,
    keep: Keep = None,
) -> None:
    """Show a scan coloured by class, in Open3D's window or as a picture."""
    mmaad.show(scan, labels=labels, output=output, field=field, columns=columns, keep=keep)


@app.command()
def demo(output: Annotated[Path, Option("--output", "-o", metavar="DIR")] = Path("mmaad-demo")) -> None:
    """Run the whole job on generated rooms."""
    mmaad.demo(output)
