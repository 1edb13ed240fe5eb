"""What a rebuilt experiment shows, in sentences that its results decide."""

from manifold_core.backend.densities.likelihood import Sweep
from manifold_core.backend.embeddings.embedding_studies import EdgeExperiment, MethodResult
from manifold_core.folds import compare

from ..shared.fitting import signed
from ..shared.verdicts import lead_text, verdict

REGIONS = ("too small", "supported", "too large")
# Error rates closer than this are called level: on 400 digits it is about one standard error.
LEVEL_ERROR = 0.02
LEVEL_R_SQUARED = 0.02
RECOVERED_R_SQUARED = 0.9
# A short circuit is noticed if it costs this many times what a harmless edge changes.
NOTICED = 5


def of_curve(found: Sweep) -> list[str]:
    """A `sigma_curve` against the claims of three regions, and of no overfitting."""
    assert found.references is not None
    curve, sweep = found.first.curve, found.first.sweep
    held, trained = (curve.iloc[sweep.best_row(rule)] for rule in ("held_out", "train"))
    best = found.first.best_scores("held_out")
    missing = [f"“{name}”" for name in REGIONS if name not in set(curve["region"])]
    regions = (
        f"The three regions do not reproduce: no σ tried is {' or '.join(missing)}."
        if missing
        else "All three regions appear, as reported."
    )
    change = compare(found.first.best_scores("train"), best)
    choice = f"Held-out points choose σ = {held['sigma']:.3g}"
    if held["sigma"] == trained["sigma"]:
        choice += ", and so do the training points: choosing on them does no harm here."
    else:
        choice += (
            f". The training points choose {trained['sigma']:.3g}, which changes the mean "
            f"held-out log-likelihood by {lead_text(change)}. "
        )
        choice += (
            "That is beyond two standard errors: unlike the authors, we see overfitting."
            if change.verdict == "worse"
            else "That is within two standard errors, so choosing on them does little harm here."
        )
    baselines = verdict(best, found.references, "At its best the LAND")
    return [regions, choice, baselines]


def of_edges(trials: dict[str, EdgeExperiment]) -> list[str]:
    clean, harmless, short = (trials[kind] for kind in ("none", "harmless", "short"))
    is_noticed = -short.change > NOTICED * abs(harmless.change)
    return [
        f"One short circuit takes R² to the flat sheet from {clean.r_squared:.3f} to "
        f"{short.r_squared:.3f}, and changes the ELBO by {signed(short.change, 1)} nats. A "
        f"harmless edge changes it by {signed(harmless.change, 1)}.",
        "The claim reproduces."
        if is_noticed
        else "The claim does not reproduce: the ELBO does not single out the short circuit.",
    ]


def of_digits(entries: list[MethodResult]) -> list[str]:
    errors = _scores(entries, "neighbor_error")
    ours, claims = errors["LL-LVM"], []
    for baseline, claimed in (
        ("Isomap", "level with"),
        ("LLE", "ahead of"),
        ("GP-LVM", "ahead of"),
    ):
        if baseline not in errors:
            claims.append(f"{baseline} failed, so that comparison is open.")
            continue
        standing = _standing(errors[baseline] - ours, LEVEL_ERROR)
        agreement = "as reported" if standing == claimed else "unlike the report"
        claims.append(f"It is {standing} {baseline} ({errors[baseline]:.1%}), {agreement}.")
    best = min(errors, key=errors.__getitem__)
    winner = "No other method does better."
    if best != "LL-LVM":
        winner = f"{best} does best, at {errors[best]:.1%}."
    return [" ".join([f"LL-LVM's 1-NN error is {ours:.1%}.", *claims]), winner]


def of_stations(entries: list[MethodResult]) -> list[str]:
    scores = _scores(entries, "r_squared")
    ours = scores.pop("LL-LVM")
    extent = "is recovered" if ours >= RECOVERED_R_SQUARED else "is only partly recovered"
    groups: dict[str, list[str]] = {}
    for name in sorted(scores, key=scores.__getitem__, reverse=True):
        standing = _standing(ours - scores[name], LEVEL_R_SQUARED)
        groups.setdefault(standing, []).append(f"{name} ({scores[name]:.2f})")
    return [
        f"LL-LVM reaches R² = {ours:.2f} to longitude and latitude, so the map {extent}.",
        " ".join(f"It is {standing} {', '.join(names)}." for standing, names in groups.items()),
    ]


def _scores(entries: list[MethodResult], name: str) -> dict[str, float]:
    return {entry.attempt.method: getattr(entry.scores, name) for entry in entries if entry.scores}


def _standing(lead: float, level: float) -> str:
    if abs(lead) < level:
        return "level with"
    return "ahead of" if lead > 0 else "behind"
