"""Typesetting what a spec gives, as a user's manuscript would."""

import re
import shutil
import subprocess

from support import require

HOSTILE = r'50% R&D_1 \input{x} $^#~ <b>|"é} {'


def typeset(folder, names):
    """The text of a plain two-column article of these files. Nothing may stick out of its column."""
    require(
        all(map(shutil.which, ["pdflatex", "bibtex", "pdftotext"])), "install pdflatex, bibtex and pdftotext"
    )
    inputs = "".join(rf"\input{{{name}}}" for name in names)
    (folder / "manuscript.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        rf"\begin{{document}}Text. {inputs}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{bench}\end{document}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "manuscript"]
    for command in (latex, ["bibtex", "manuscript"], latex, latex, ["pdftotext", "manuscript.pdf", "-"]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search(
        "Overfull|too large|undefined", (folder / "manuscript.log").read_text(errors="replace")
    )
    return " ".join(done.stdout.split())
