"""The Jinja templates. They hold layout only: quoting, precision and missing values are decided in Python."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("treerules", "templates"),
        autoescape=select_autoescape(("html.jinja", "svg.jinja")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, **values: object) -> str:
    """Fill a template. Those named `*.html.jinja` and `*.svg.jinja` escape what they are given."""
    return _environment().get_template(template).render(**values)
