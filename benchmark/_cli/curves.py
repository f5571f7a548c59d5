"""`bench curves`."""

from pathlib import Path
from typing import Any

import click

from benchmark._cli.filters import filters_of, narrowing_options
from benchmark._errors import BenchError

_FORMATS = (".pdf", ".png")


@click.command()
@narrowing_options
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A .pdf or .png file, or a folder for both.  [default: report/ in the results folder]",
)
@click.option("--log", "logarithmic", is_flag=True, help="Draw the loss terms on a logarithmic axis.")
def curves(results: Path, out: Path | None, logarithmic: bool, **narrowing: Any) -> None:
    """Plot each loss term, and the accuracy, against the epoch."""
    from benchmark._analysis.loading import load
    from benchmark._report.authors import CURVES
    from benchmark._report.figures.curves import learning_curves
    from benchmark._report.output_folder import OutputFolder

    out = out or results / "report"
    if out.suffix.lower() in _FORMATS:
        paths = [out]
    elif out.is_dir() or not out.suffix:
        paths = [out / f"curves{suffix}" for suffix in _FORMATS]
    else:
        raise BenchError(f"--out {out}: give a .pdf file, a .png file or a folder")
    image = learning_curves(load(results, filters=filters_of(**narrowing)), logarithmic).image
    folder = OutputFolder(paths[0].parent, CURVES + paths[0].stem)
    names = sorted({*(path.name for path in paths), *folder.own_files})  # An earlier format stays current.
    folder.write({name: image.pdf if name.lower().endswith(".pdf") else image.png for name in names})
    click.echo(f"Wrote {' and '.join(str(folder.path / name) for name in names)}", err=True)
