"""`treerules check`: mistakes in a set of rules."""

import typer

from treerules.cli.flags import with_options
from treerules.cli.shared import AsJson, ModelPath, OptionalDataPath, load_model, print_json
from treerules.data.options import DEFAULTS, ReadOptions


@with_options()
def check(
    model: ModelPath, data: OptionalDataPath = None, as_json: AsJson = False, reading: ReadOptions = DEFAULTS
) -> None:
    """Find dead rules, idle conditions, gaps and unknown categories.

    With DATA, also find rules that never fire and counts gone stale. A problem gives exit status 1.

    Example: treerules check out/model.rules loans.csv
    """
    from treerules.review.check import check as check_model

    review = check_model(load_model(model, reading.encoding), data, options=reading)
    if as_json:
        print_json(review.to_dict())
    else:
        print(review)
    if not review.ok:
        raise typer.Exit(1)
