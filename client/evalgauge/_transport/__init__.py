"""Carries a request to the service. `interface` says what a transport is, and there are two.

`local` calls the service in this process. `remote` calls a server over gRPC: `upload` encodes the batch, `security`
opens the channel, `retry` decides what follows a failure, and `forking` keeps a fork from landing inside a call.
"""
