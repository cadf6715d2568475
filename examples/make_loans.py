"""Write loans.csv: 4,000 synthetic loan applications. No row describes a real person."""

import csv
from datetime import date, timedelta
from pathlib import Path

import numpy as np

N_ROWS = 4000


def main() -> None:
    rng = np.random.default_rng(7)
    age = np.clip(rng.gamma(7, 4, N_ROWS) + 14, 19, 78).astype(int)
    job = rng.choice(
        ["salaried", "self-employed", "contract", "unemployed"], N_ROWS, p=[0.6, 0.18, 0.15, 0.07]
    )
    job = np.where(age > 66, "retired", job)
    income = np.round(
        rng.lognormal(10.55 + np.minimum(age, 50) / 200 - 0.7 * (job == "unemployed"), 0.42), -2
    )
    amount = np.round(np.clip(income * rng.uniform(0.08, 0.6, N_ROWS), 1000, None), -2)
    debt_ratio = np.round(rng.beta(3, 6, N_ROWS), 2)
    late_payments = rng.poisson(rng.gamma(0.7, 1.0, N_ROWS))
    owner = rng.random(N_ROWS) < np.minimum(age, 55) / 90
    region = rng.choice(["North", "East", "South", "West"], N_ROWS)
    purpose = rng.choice(["car", "home repair", "education", "refinance"], N_ROWS, p=[0.35, 0.25, 0.1, 0.3])
    applied = [date(2024, 1, 1) + timedelta(int(day)) for day in np.sort(rng.integers(0, 731, N_ROWS))]
    no_ratio = rng.random(N_ROWS) < 0.06
    no_income = rng.random(N_ROWS) < 0.03

    stretched = (debt_ratio > 0.45) | no_ratio
    insecure = np.isin(job, ["unemployed", "contract"])
    risk = (
        -3.6
        + 4.6 * (late_payments >= 3)
        + 0.7 * stretched
        + 4.0 * (stretched & (income < 45000))
        + 3.8 * (insecure & ~owner & (late_payments >= 1))
        + 0.4 * (purpose == "refinance")
    )
    defaulted = rng.random(N_ROWS) < 1 / (1 + np.exp(-risk))

    columns = {
        "loan_id": [f"L{number:05d}" for number in rng.permutation(90000)[:N_ROWS]],
        "applied": applied,
        "age": age,
        "job": job,
        "income": np.where(no_income, "", income.astype(int).astype(str)),
        "amount": amount.astype(int),
        "debt_ratio": np.where(no_ratio, "", debt_ratio.astype(str)),
        "late_payments": late_payments,
        "owner": np.where(owner, "true", "false"),
        "region": region,
        "purpose": purpose,
        "status": np.where(defaulted, "default", "repaid"),
    }
    with Path(__file__).with_name("loans.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


if __name__ == "__main__":
    main()
