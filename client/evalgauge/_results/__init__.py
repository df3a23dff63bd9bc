"""What the client's calls return. Each result is read from its message, and lays itself out for `evalgauge.display`.

Imports point one way, through three steps:

1. `report_data` is a report's contents, made of the classes in `metrics`, `classes` and `findings`. `tables`
   reads those classes from the arrays in which many slices or classes arrive.
2. The files named `*_layout` turn those contents into the blocks of a document.
3. `result` gives every result `str`, `to_html` and `to_dict`. The results are in `report`, `comparisons` and
   `diagnosis`, and each analysis has its layout beside its class.

`models` has the answers about models and stored batches, which have no layout.
"""
