"""Content-based recommendation: one small tree for each user, whose rule is the reason shown.

The films, the users and their tastes are synthetic.
"""

import numpy as np

import treerules

rng = np.random.default_rng(0)
N_FILMS, N_RATED = 400, 120
films = {
    "genre": rng.choice(["comedy", "drama", "thriller", "documentary", "animation"], N_FILMS),
    "year": rng.integers(1960, 2025, N_FILMS),
    "minutes": rng.integers(75, 180, N_FILMS),
    "subtitled": rng.random(N_FILMS) < 0.3,
}
tastes = {
    "user 1": np.isin(films["genre"], ["comedy", "animation"]) & (films["minutes"] < 130),
    "user 2": (films["year"] < 1990) & (films["genre"] != "documentary"),
    "user 3": films["subtitled"] | (films["genre"] == "documentary"),
}

for user, taste in tastes.items():
    rated, unseen = np.split(rng.permutation(N_FILMS), [N_RATED])
    history = {name: values[rated] for name, values in films.items()}
    history["liked"] = taste[rated] ^ (rng.random(N_RATED) < 0.05)
    model = treerules.train(history, target="liked", min_samples_leaf=5)

    candidates = {name: values[unseen] for name, values in films.items()}
    chances = model.predict_proba(candidates)[:, model.classes.index(True)]
    reasons = model.explain(candidates)
    print(user)
    for best in np.argsort(-chances, kind="stable")[:3]:
        print(f"  film {unseen[best]:3}: {reasons[best]} (you liked {chances[best]:.0%} of those)")
