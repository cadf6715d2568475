"""Ten-fold accuracy, AUC, R² and size on the public tables, with default options, beside peers.

python benchmarks/accuracy.py --data FOLDER [--plot docs/accuracy.svg]

FOLDER holds the peers' recorded figures, in peers.csv and ranking.csv, and the tables suite/*.parquet and
regression/*.parquet, each with the columns `target` and `fold`.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from harness import header, row
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeRegressor

import treerules

OURS = {
    "treerules rules": {"algorithm": "rules"},
    "treerules CART": {},
    "treerules C4.5": {"algorithm": "c45"},
    "treerules SLIQ": {"algorithm": "sliq"},
}
PEERS = {
    "c50-rules": "C5.0 rules",
    "c50-tree": "C5.0 tree",
    "sklearn-tuned": "scikit-learn, tuned",
    "rpart-1se": "rpart, 1-SE",
    "part": "PART",
    "j48": "J48",
    "jrip": "JRip",
}
RANKING_PEERS = {
    "hist-gradient-boosting": "HistGradientBoosting",
    "figs-12": "FIGS, 12 splits",
    "sklearn-tuned-auc": "scikit-learn, tuned",
}


def ten_fold(frame, **options):
    results = []
    for fold in range(10):
        held = frame[frame["fold"] == fold]
        model = treerules.train(
            frame[frame["fold"] != fold], "target", ignore="fold", task="classification", **options
        )
        predicted, actual = model.predict(held).astype(str), held["target"].to_numpy().astype(str)
        auc = np.nan
        if len(classes := model.schema.classes) == 2:
            auc = roc_auc_score(actual == str(classes[1]), model.predict_proba(held)[:, 1])
        results.append((predicted, actual, auc, model.n_rules, model.n_conditions))
    predicted, actual, aucs, n_rules, n_conditions = zip(*results, strict=True)
    return {
        "accuracy": np.mean([np.mean(ours == true) for ours, true in zip(predicted, actual, strict=True)]),
        "balanced": balanced_accuracy_score(np.concatenate(actual), np.concatenate(predicted)),
        "auc": np.mean(aucs),
        "rules": np.mean(n_rules),
        "conditions": np.mean(n_conditions),
    }


def our_regression(rows, held):
    model = treerules.train(rows, "target", task="regression")
    return r2_score(held["target"], model.predict(held)), model.n_conditions


def tuned_regression(rows, held):
    """scikit-learn on one-hot columns, with `ccp_alpha` by a five-fold search over a thousandfold range.

    Splits that gain under a third of the least alpha are not made. Pruning them away would take an hour.
    """
    columns = pd.get_dummies(pd.concat([rows, held]).drop(columns="target"), dtype=float).to_numpy()
    alphas = rows["target"].var() * np.geomspace(3e-6, 3e-3, 13)
    tree, folds = (
        DecisionTreeRegressor(min_impurity_decrease=alphas[0] / 3, random_state=0),
        KFold(5, shuffle=True, random_state=0),
    )
    search = GridSearchCV(tree, {"ccp_alpha": alphas}, cv=folds, n_jobs=-1).fit(
        columns[: len(rows)], rows["target"]
    )
    grown = search.best_estimator_.tree_
    depths = grown.compute_node_depths()[grown.children_left < 0] - 1
    return r2_score(held["target"], search.predict(columns[len(rows) :])), depths.sum()


def print_ranking(ours, folder):
    peers = pd.read_csv(folder / "ranking.csv")
    ours = ours[ours["dataset"].isin(peers["dataset"])]
    results = pd.concat([ours, peers.assign(learner=peers["learner"].map(RANKING_PEERS))])
    header("Learner", "AUC", "Conditions")
    for name, each in sorted(results.groupby("learner"), key=lambda pair: -pair[1]["auc"].mean()):
        size = np.exp(np.log(each["conditions"]).mean())
        row(name, f"{each['auc'].mean():.4f}", f"{size:.1f}".replace("nan", ""))


def print_regression(folder):
    header("Table", "CART R²", "Conditions", "scikit-learn, tuned", "Conditions")
    for path in sorted(folder.glob("regression/*.parquet")):
        frame = pd.read_parquet(path)
        folds = frame.pop("fold")
        scores = (
            np.mean([fit(frame[folds != fold], frame[folds == fold]) for fold in range(10)], axis=0)
            for fit in (our_regression, tuned_regression)
        )
        row(path.stem, *(f"{r2:.4f} | {size:,.0f}" for r2, size in scores))


def plot(summary, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "treerules"}
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, point in summary.dropna().iterrows():
        colour = "#1f5fbf" if name in OURS else "#666666"
        axes.plot(point["conditions"], 100 * point["accuracy"], "o", color=colour)
        place = (point["conditions"], 100 * point["accuracy"])
        axes.annotate(name, place, xytext=(7, -3), textcoords="offset points", color=colour)
    axes.set(xscale="log", xlim=(12, 400), xlabel="Conditions to read (geometric mean)", ylabel="Accuracy, %")
    axes.set_xticks([15, 25, 50, 100, 200], ["15", "25", "50", "100", "200"])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    logging.getLogger("treerules").setLevel(logging.ERROR)
    tables = {path.stem: pd.read_parquet(path) for path in sorted(arguments.data.glob("suite/*.parquet"))}
    peers = pd.read_csv(arguments.data / "peers.csv")
    peers = peers.assign(learner=peers["learner"].map(PEERS)).dropna(subset="learner")
    ours = [
        {"dataset": name, "learner": learner, **ten_fold(frame, **options)}
        for learner, options in OURS.items()
        for name, frame in tables.items()
    ]
    results = pd.concat([pd.DataFrame(ours), peers]).set_index(["learner", "dataset"])

    summary = np.exp(np.log(results[["rules", "conditions"]]).groupby("learner").mean())
    summary["accuracy"] = results["accuracy"].groupby("learner").mean()
    header("Learner", "Accuracy", "Rules or leaves", "Conditions")
    for name, each in summary.sort_values("accuracy", ascending=False).iterrows():
        row(
            name,
            f"{each['accuracy']:.2%}",
            f"{each['rules']:.1f}",
            f"{each['conditions']:.1f}".replace("nan", ""),
        )
    if arguments.plot:
        plot(summary, arguments.plot)

    print()
    print_ranking(pd.DataFrame(ours), arguments.data)

    print()
    header("Table", "Rows", "Rule list", "Conditions", "C5.0 rules", "Conditions")
    for name, frame in tables.items():
        pair = (results.loc[learner, name] for learner in ("treerules rules", "C5.0 rules"))
        row(name, f"{len(frame):,}", *(f"{each['accuracy']:.1%} | {each['conditions']:.0f}" for each in pair))

    print()
    header("Balanced accuracy with balanced class weights", "Rule list", "CART")
    for name in ("hmeq", "telco-churn", "hypothyroid"):
        pair = (
            ten_fold(tables[name], algorithm=algorithm, class_weight="balanced")
            for algorithm in ("rules", "cart")
        )
        row(name, *(f"{each['balanced']:.2%}" for each in pair))

    print()
    print_regression(arguments.data)


if __name__ == "__main__":
    main()
