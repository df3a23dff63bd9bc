"""From a file to the columns of a call."""

from ..failures import require_files_extra

require_files_extra("Reading a file", "polars", "rich", "xopen")
