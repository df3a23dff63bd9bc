"""Candidates' columns travel in a batch beside the shared ones, under titles such as `scores[champion]`."""


def candidate_title(field: str, name: str) -> str:
    return f"{field}[{name}]"


def split_title(title: str) -> tuple[str, str | None]:
    """The field, and the candidate's name if the column has one."""
    field, bracket, rest = title.partition("[")
    return field, rest[:-1] if bracket else None
