"""From a file to the columns of a call. This package needs the `files` extra."""
