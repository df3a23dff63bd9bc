"""How far predictions and labels have moved from a reference.

A task offers some views of its rows. `measures` pairs them with the reference's, after `rounding` has evened out
their precision. `distances` measures each pair, and `rare_shares` watches what those distances would miss.
"""
