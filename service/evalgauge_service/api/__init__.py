"""The service's methods, independent of how a request arrives.

`methods` is the table of them. A server hands each call to `pipeline`, which checks its token (`access`), finds room
for it (`admission`), reads its body (`incoming`) and runs its function in `handlers`. A handler uses `messages` to
convert the request, calls the core or the monitor, and converts the result back. `errors` converts what they raise.

`local` runs the same handlers for `Client.local()`, which needs no pipeline.
"""
