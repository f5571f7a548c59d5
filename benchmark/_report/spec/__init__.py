"""Tables and figures from a spec: a user's, or one that we ship. docs/own-paper.md describes its keys.

schema        the keys and their types; `reading` checks a file or a dict against them
building      one item -> its outputs, in the next four steps
expanding     patterns and `each` -> plain items
topic         one item with all of its names looked up by `lookup`
tabulating    a [[table]] -> a Table, by way of `significance` and `layouts`
plotting      a [[figure]] -> a Chart, by way of `sites`, `line_charts` and `sample_charts`
making        a user's spec -> its files, with a `bibliography` and a protocol `paragraph`; also for Python
starter       a first spec for a results folder
"""
