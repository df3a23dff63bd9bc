"""Titles for the columns that have a name of their own: a candidate's, as in `scores[champion]`, or a slice's."""


def candidate_title(field: str, name: str) -> str:
    return f"{field}[{name}]"


def split_title(title: str) -> tuple[str, str | None]:
    """The field, and the candidate's name if the column has one."""
    field, bracket, rest = title.partition("[")
    return field, rest[:-1] if bracket else None


def slice_title(name: str) -> str:
    return f"slices[{name!r}]"
