"""Finds the tables on a page, from its words and its drawing.

Tables are found without a model, by the first of three methods that applies.

1. Tags. Word and browsers can write a structure tree, which names rows, cells and spans (`pdf/tags.py`). It is used
  if the words stand where it says.
2. Rules and shading. Lines that meet, and edges where two colours meet, draw the cells. A missing border merges
  them (`ruled.py`). A drawn row or column that holds several is divided by the third method.
3. Alignment. Lines are cut into phrases at wide gaps (`phrases.py`), in each column of the page alone (`zones.py`).
  A run of lines with gaps in the same places is a candidate (`regions.py`). Phrases above each other make its
  columns (`columns.py`). Rules, spacing and wording tell a new row from a wrapped cell (`rows.py`), and say which
  columns a name stands over (`headers.py`) and which rows a label stands for (`groups.py`).

Lists, columns of prose, tables of contents, code, formulas and the labels of charts are then ruled out
(`plausibility.py`).
"""
