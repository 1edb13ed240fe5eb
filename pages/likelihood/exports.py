"""The numbers and the scripts behind the Likelihood page's plots."""

import pandas as pd

from manifold_core.backend.likelihood import Sweep

from ..common.data import data_script
from ..common.export import python
from ..common.fitting import COMPONENT, CRITERION, current_model, model_script
from ..common.settings import View
from ..density.exports import grid_lines, grid_table, picture_lines
from .scene import BESIDE, SWEEP, check_call, picture_call, sweep_call


def curve_table(view: View) -> pd.DataFrame:
    curve = _finished(view).curve
    return curve.assign(rho=curve.attrs["rho"])


def references_table(view: View) -> pd.DataFrame:
    references = _finished(view).references
    assert references is not None
    return references.reset_index(names="model")


def curve_script(view: View) -> str:
    _, count, rho, estimator, widened_by = sweep_call(view).arguments
    return data_script(view) + python(
        """
        from manifold_core import sigma_curve
        from manifold_core.baselines.density import reference_scores

        curve = sigma_curve(
            X, n_components=$count, rho=$rho, estimator=$estimator, criterion=$widened_by
        )
        best_sigma = curve["sigma"][curve[$criterion].idxmax()]
        references = reference_scores(X, n_components=$count)
        print(curve, best_sigma, references, sep="\\n")
        """,
        count=count,
        rho=rho,
        estimator=estimator,
        widened_by=widened_by,
        criterion=view[CRITERION],
    )


def beside_table(view: View) -> pd.DataFrame:
    if view[BESIDE] == "density":
        if (picture := picture_call(view).peek()) is not None:
            column = "log_density" if picture.effective_draws is None else "log_marginal_density"
            return grid_table(view, {column: picture})
    elif (check := check_call(view).peek()) is not None:
        return check.estimates.assign(fitted_normaliser=check.normaliser)
    raise ValueError("Wait until this σ is fitted.")


def beside_script(view: View) -> str:
    table, source = beside_table(view), model_script(view, current_model(view))
    if view[BESIDE] == "density" and (picture := picture_call(view).peek()) is not None:
        return source + grid_lines(picture.grid) + picture_lines(picture, "picture", "land")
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
