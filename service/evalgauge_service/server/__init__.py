"""The process behind `evalgauge serve`.

`app` starts everything, with the address, tokens and TLS that `security` makes of the options. A gRPC call arrives at
`grpc_server`, and `servicer` hands it to the request pipeline in `api`. `readiness` watches the store.
"""
