"""Checks a recorded batch and stores it. `batch_writer.py` takes a batch through the other files in this order:

intake.py        checks the rows against the model's task, and hashes their ids
new_names.py     finds the version, slice values and layout that the model does not know yet
join_entries.py  turns rows with ids into entries for the join
final_rows.py    stores the other rows, and counts those that were skipped
imports.py       notes the batch in its import, if `evalgauge record` sent it from a file
"""
