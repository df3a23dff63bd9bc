"""The caller's data as NumPy columns. Values are only encoded here; the service checks them."""
