"""A model's scores in plain words."""

from treerules.figures_text import amount, percent, plural, score
from treerules.model.core import RuleModel
from treerules.model.figures import compares_scores, current_assessment, other_outcomes, stability_index
from treerules.model.notation import literal_text
from treerules.model.record import Assessment, Sample, Scores
from treerules.model.schema import Label


def commonest(scores: Scores) -> Label:
    return max(zip(scores.classes, scores.confusion, strict=True), key=lambda pair: sum(pair[1]))[0]


def counted_name(model: RuleModel, assessment: Assessment) -> str:
    """What to call the rows behind the stored counts."""
    return "Training" if model.training and not assessment.recounted else "Stored counts"


def checked_name(assessment: Assessment) -> str:
    return {"test": "Test", "refit": "Validation", "data": "This data"}[assessment.kind]


def basis(model: RuleModel, assessment: Assessment) -> str:
    """Which rows the headline scores come from."""
    if assessment.checked is None:
        if assessment.counted is None:
            return "Not measured: the rules have no current counts"
        rows = plural(assessment.counted.scores.n_rows, "row")
        if counted_name(model, assessment) == "Training":
            return f"On the {rows} of training, which flatter the rules"
        return f"On the {rows} behind the stored counts, which may be those of training"
    rows = plural(assessment.checked.scores.n_rows, "row")
    if assessment.kind == "data":
        return f"On {rows} of {assessment.method}" if assessment.method else f"On {rows}"
    method = f" ({assessment.method})" if assessment.method else ""
    if assessment.kind == "test":
        return f"On {rows} that training never saw{method}"
    return f"On {rows}, each scored by a refit that never saw it{method}"


def score_lines(model: RuleModel, sample: Sample) -> list[str]:
    """Each score beside that of guessing."""
    scores = sample.scores
    if model.schema.is_regression:
        lines = [f"R² {score(scores.r2)}"] if scores.r2 is not None else []
        if scores.mae is not None:
            lines += [
                f"Mean absolute error {amount(scores.mae)}, against {amount(scores.baseline_mae)} "
                f"for always guessing the mean, {amount(scores.guess)}",
                f"Root mean squared error {amount(scores.rmse)}, against {amount(scores.baseline_rmse)}",
            ]
        return lines
    lines = ["No accuracy: no row got an outcome that is a class of the target"]
    if scores.accuracy is not None:
        lines = [
            f"Accuracy {percent(scores.accuracy)}, against {percent(scores.baseline_accuracy)} "
            f"for always guessing {literal_text(commonest(scores))}",
            f"Balanced accuracy {percent(scores.balanced_accuracy)}, "
            f"against {percent(scores.baseline_balanced_accuracy)}",
        ]
    if scores.auc is not None:
        lines.append(f"AUC {score(scores.auc)}, KS {score(scores.ks)}")
    return lines + other_outcome_lines(model, sample)


def other_outcome_lines(model: RuleModel, sample: Sample) -> list[str]:
    """The volume and actual classes of each outcome that accuracy leaves out."""
    lines = []
    for outcome, counts in other_outcomes(model, sample).items():
        rows = sum(counts)
        largest = sorted(zip(sample.scores.classes, counts, strict=True), key=lambda pair: -pair[1])[:4]
        rates = ", ".join(
            f"{literal_text(label)} in {percent(part / rows)}" for label, part in largest if part
        )
        share = percent(rows / (sample.scores.n_rows or 1))
        lines.append(
            f"{literal_text(outcome)} is not a class, so accuracy leaves out its {plural(rows, 'row')} "
            + (f"({share}). Actually {rates}" if rates else f"({share})")
        )
    return lines


def stability_lines(assessment: Assessment) -> list[str]:
    """How far new data has moved among the rules, by the bands that credit scoring uses."""
    if not (assessment.kind == "data" and assessment.counted and assessment.checked):
        return []
    index = stability_index(assessment.counted, assessment.checked)
    verdict = (
        "much as" if index < 0.1 else "somewhat otherwise than" if index < 0.25 else "very differently from"
    )
    over = "scores" if compares_scores(assessment.counted, assessment.checked) else "rules"
    return [f"Population stability index {score(index)}: rows spread over the {over} {verdict} before"]


def summary_lines(model: RuleModel, assessment: Assessment | None = None) -> list[str]:
    """How well the model does, in a few plain lines: which rows, then each score, indented."""
    assessment = assessment or current_assessment(model)
    sample = assessment.checked or assessment.counted
    if sample is None:
        return [basis(model, assessment) + "."]
    lines = score_lines(model, sample) + stability_lines(assessment)
    return [basis(model, assessment) + ":", *(f"  {line}" for line in lines)]
