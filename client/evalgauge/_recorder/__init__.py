"""Recording from a request path: `recorder` takes rows into `buffer`, and `sender` posts them as `batches`."""
