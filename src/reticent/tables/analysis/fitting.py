"""Linear, logistic and Cox regression. Each returns coefficients and their standard errors.

An outcome or event may lie between 0 and 1, where a coarse cell leaves it open.
"""

from collections.abc import Callable

import numpy as np

from reticent.core.arrays import Floats

#: A model's log-likelihood at some coefficients, with its gradient and its information matrix.
Likelihood = Callable[[Floats], tuple[float, Floats, Floats]]

_MOST_STEPS, _MOST_HALVINGS, _TOLERANCE = 50, 30, 1e-10


def linear(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """``x`` is centred, here and below, and has no column for the intercept."""
    inverse, y = np.linalg.inv(x.T @ x), y - y.mean()
    slopes = inverse @ (x.T @ y)
    variance = np.sum((y - x @ slopes) ** 2) / (len(y) - len(slopes) - 1)
    return slopes, np.sqrt(variance * inverse.diagonal())


def logistic(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    x = np.column_stack([x, np.ones(len(x))])

    def likelihood(slopes: Floats) -> tuple[float, Floats, Floats]:
        odds = x @ slopes
        normalizer = np.logaddexp(0, odds)
        chance = np.exp(odds - normalizer)
        information = (x.T * (chance * (1 - chance))) @ x
        return float(y @ odds - normalizer.sum()), x.T @ (y - chance), information

    slopes, errors = _maximize(likelihood, x.shape[1])
    return slopes[:-1], errors[:-1]


def cox(x: Floats, time: Floats, event: Floats) -> tuple[Floats, Floats]:
    """With Efron's treatment of tied times."""
    _, moment = np.unique(time, return_inverse=True)
    ended = np.flatnonzero(event > 0)
    ended = ended[np.argsort(moment[ended])]
    at, count = moment[ended], moment.max() + 1
    tied = np.bincount(at)[at]
    #: For each event, the share of its moment's events that have left the risk set before it.
    gone = (np.arange(len(at)) - at.searchsorted(at)) / tied
    weight = np.bincount(moment, event)[at] / tied

    def at_risk(amounts: Floats) -> Floats:
        later = np.bincount(moment, amounts)[::-1].cumsum()[::-1]
        return np.asarray(later[at] - gone * np.bincount(moment, amounts * event)[at])

    def likelihood(slopes: Floats) -> tuple[float, Floats, Floats]:
        scores = x @ slopes
        scores -= scores.max()
        risk = np.exp(scores) + 1e-300
        total = at_risk(risk)
        means = np.column_stack([at_risk(risk * line) for line in x.T]) / total[:, None]
        hazard = np.bincount(at, weight / total, count).cumsum()[moment]
        expected = risk * (hazard - event * np.bincount(at, weight * gone / total, count)[moment])
        information = (x.T * expected) @ x - (means.T * weight) @ means
        return float(event @ scores - weight @ np.log(total)), x.T @ (event - expected), information

    return _maximize(likelihood, x.shape[1])


def _maximize(likelihood: Likelihood, size: int) -> tuple[Floats, Floats]:
    """Newton's method, halving any step that overshoots."""
    slopes = np.zeros(size)
    value, gradient, information = likelihood(slopes)
    for _ in range(_MOST_STEPS):
        step = np.linalg.lstsq(information, gradient)[0]
        if step @ gradient < _TOLERANCE:
            break
        for _ in range(_MOST_HALVINGS):
            if (tried := likelihood(slopes + step))[0] >= value:
                break
            step /= 2
        slopes, (value, gradient, information) = slopes + step, tried
    # The ridge gives a term that separates the outcomes a huge error, and not a singular matrix.
    covariance = np.linalg.inv(information + _TOLERANCE * np.eye(size))
    return slopes, np.sqrt(abs(covariance.diagonal()))
