"""The options that choose recorded rows."""

import click

from .bundles import bundle


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> float | str | None:
    # Eight digits are a date, such as 20240131.
    is_seconds = text is not None and text.replace(".", "", 1).isdecimal() and len(text) != 8
    return float(text) if text and is_seconds else text


def _slice(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str] | None:
    if not texts:
        return None
    column, sign, value = texts[0].partition("=")
    if not sign or len(texts) > 1:
        raise click.BadParameter("it takes one COLUMN=VALUE, such as country=DE")
    return {column: value}


selection_options = bundle(
    "selection",
    dict,
    click.option("--window", metavar="LENGTH", help="The time up to now, such as 1h or 7d.  [default: all time]"),
    click.option("--start", metavar="TIME", callback=_moment, help="ISO 8601 (UTC if it has no zone), or seconds."),
    click.option("--end", metavar="TIME", callback=_moment, help="The first moment that is left out."),
    click.option("--slice", multiple=True, metavar="COLUMN=VALUE", callback=_slice, help="Only these rows."),
    click.option(
        "--clock",
        type=click.Choice(["prediction", "completion"]),
        help="The time that places a row whose label came later.  [default: prediction]",
    ),
    click.option("--provisional", is_flag=True, help="Also covers predictions too young for the default label."),
)
