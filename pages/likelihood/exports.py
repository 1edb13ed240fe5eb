"""The numbers and the scripts behind the Likelihood page's plots."""

import pandas as pd

from manifold_core.backend.densities.density_pictures import Plane
from manifold_core.backend.densities.likelihood import Sweep

from ..common.export import python
from ..common.settings import View
from ..density.exports import grid_table, picture_lines
from ..shared.data import current_data, data_script
from ..shared.fitting import COMPONENT, criterion_of, current_model, model_script
from ..shared.model import shown_axes
from ..shared.verdicts import scores_frame
from .curves import ranked
from .settings import BESIDE, SWEEP, check_call, picture_call, sweep_specs


def curve_table(view: View) -> pd.DataFrame:
    families = _finished(view).families.items()
    curves = [each.curve.assign(rho=each.spec.rho, metric=name) for name, each in families]
    return pd.concat(curves, ignore_index=True)


def references_table(view: View) -> pd.DataFrame:
    """With the best LAND's lead over each."""
    found, criterion = _finished(view), criterion_of(view)
    assert found.references is not None
    return scores_frame(found.references, ranked(found, criterion)[0].best_scores(criterion))


def curve_script(view: View) -> str:
    specs = sweep_specs(view)
    return data_script(view) + python(
        """
        from manifold_core.baselines.density import reference_held_out
        from manifold_core.folds import compare
        from manifold_core.land import sweep_sigma

        # Every model is fitted and scored on the same folds.
        references, curves = reference_held_out(X, n_components=$count), {}
        for family, rho in $rhos.items():
            sweep = sweep_sigma(
                X, n_components=$count, rho=rho, metric=family, estimator=$estimator,
                background=$background, criterion=$widened_by,
            )
            curves[family], best = sweep.curve, sweep.best_row($criterion)
            print(family, sweep.curve, sweep.curve["sigma"][best], sep="\\n")
            for name, score in references.items():
                print(name, score.mean, compare(sweep.held_out[best], score))
        """,
        count=specs[0].n_components,
        rhos={spec.family: spec.rho for spec in specs},
        estimator=specs[0].estimator,
        background=specs[0].background,
        widened_by=specs[0].criterion,
        criterion=criterion_of(view),
    )


def beside_table(view: View) -> pd.DataFrame:
    if view[BESIDE] == "density":
        if (picture := picture_call(view).peek()) is not None:
            return grid_table(view, {"": picture.in_units(current_data(view).axis_scale)})
    elif (check := check_call(view).peek()) is not None:
        return check.estimates.assign(fitted_normaliser=check.normaliser)
    raise ValueError("Wait until this σ is fitted.")


def beside_script(view: View) -> str:
    table, source = beside_table(view), model_script(view, current_model(view))
    if view[BESIDE] == "density":
        return source + picture_lines(view, Plane(shown_axes(view)))
    return source + python(
        """
        estimates = land.importance_sampling($count, component=$component)
        print(estimates, land.normalisers_[$component], sep="\\n")
        """,
        count=int(table["n_samples"].iloc[-1]),
        component=int(view[COMPONENT]) - 1,
    )


def _finished(view: View) -> Sweep:
    if (found := SWEEP.result(view)) is None:
        raise ValueError("Wait until every σ is scored.")
    return found
