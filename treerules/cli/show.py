"""`treerules show`: a model's rules, for people or as JSON."""

from typing import TYPE_CHECKING, Annotated

import typer

from treerules.cli.shared import AsJson, Encoding, ModelPath, load_model, print_json

if TYPE_CHECKING:
    from treerules.model.core import RuleModel


def show(
    model: ModelPath,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Print only the N rules that decide the most rows.")
    ] = None,
    as_json: AsJson = False,
    encoding: Encoding = None,
) -> None:
    """Print a model's rules, each with its support and precision.

    Example: treerules show out/model.json
    """
    from treerules.export.listing import model_summary

    loaded = load_model(model, encoding)
    if as_json:
        print_json(model_summary(loaded, top))
    else:
        print_model(loaded, top)


def print_model(model: "RuleModel", top: int | None = None) -> None:
    from treerules.export.listing import to_listing

    print(to_listing(model, top))
