"""Registered models.

model.py       one model at one revision: its settings, versions and lists of names
catalog.py     registers, loads, changes and deletes models
references.py  the summaries that drift is measured from
"""
