"""Every call, written once for `Client` and `AsyncClient`.

A call is a generator that does no I/O: it yields requests, is sent their responses and returns its result. `request`
defines that form. `fields` and `signatures` hold what the calls have in common, and the other files hold the calls.
"""
