"""What calls return, each read from its message."""
