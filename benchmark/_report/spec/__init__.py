"""A user's own tables and figures, from a spec. docs/own-paper.md describes its keys.

schema        the keys and their types; `reading` checks a file or a dict against them
lookup        a typed name -> the row, dataset, scenario or condition that it means
topic         one item with all of its names looked up
tabulating    a [[table]] -> a Table
plotting      a [[figure]] -> a Chart, by way of `sites`, `line_charts` and `sample_charts`
bibliography  and `paragraph`: the .bib file and the protocol paragraph
making        all of that in order, for `bench report --spec` and for Python
starter       a first spec for a results folder
"""
