"""How far predictions and labels have moved from a reference.

A *view* is one distribution that a task offers, such as one class's scores. The *window* is the rows being reported on.
`measures` pairs the window's views with the reference's, after `rounding` has evened out their precision. `distances`
measures each pair, and `rare_shares` watches what those distances would miss.
"""
