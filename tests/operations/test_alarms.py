import numpy as np
import pytest

import fdacore
from fdacore.inbox.drift import find_drift
from fdacore.reading.curves import as_curves, bare_signal
from fdacore.steps.base import Batch


def shuffled(n, seed, models=(1, 4)):
    values = fdacore.simulate(models, 2 * n, seed)["signal"].to_numpy()
    return np.random.default_rng(seed).permutation(values)[:n]


def trained(values, view="raw"):
    return fdacore.CurveClusterer(2, view=view, method="kmeans").fit(values).model_


def judged(model, values):
    """The share of novel curves, and the drift."""
    signal = bare_signal(as_curves(values)).assign_coords(curve=np.arange(len(values)))
    found = model.apply(Batch(signal))
    drift = find_drift(model, found)
    return float((found["novelty"] > 1).mean()), drift


def false_alarms(samples, n_training, view):
    found = [judged(trained(values[:n_training], view), values[n_training:]) for values in samples]
    return np.mean([novel for novel, _ in found]), np.mean([bool(drift) for _, drift in found])


@pytest.fixture(scope="module")
def model():
    return trained(shuffled(1000, 0))


def test_few_ordinary_curves_are_novel_and_odd_ones_are(model):
    assert 0.004 <= judged(model, shuffled(4000, 1))[0] <= 0.02
    assert judged(model, shuffled(100, 2) + 3 * np.sin(np.arange(30)))[0] == 1


def test_few_ordinary_batches_drift(model):
    batches = np.split(shuffled(1800, 3), 60)
    assert sum(bool(judged(model, batch)[1]) for batch in batches) <= 3


def test_drift_names_what_changed(model):
    batch = shuffled(60, 4)
    assert "values are lower" in judged(model, batch - 1)[1][0]
    (tilted, *_) = judged(model, batch + np.linspace(-0.5, 0.5, 30))[1]
    assert "slopes are higher" in tilted
    assert any("cluster" in sign for sign in judged(model, shuffled(60, 5, [4]))[1])


def test_new_curves_lie_among_the_training_curves_in_an_index_view():
    values = shuffled(1030, 6, [10, 11])
    fitted = fdacore.CurveClusterer(2, view="dd2.MEI", method="kmeans").fit(values[:30])
    signal = bare_signal(as_curves(values[30:])).assign_coords(curve=np.arange(1000))
    new = fitted.model_.apply(Batch(signal))["index_features"].mean()
    # Counting itself or not moves a curve's MEI by 1/60.
    assert new.item() == pytest.approx(fitted.result_["index_features"].mean().item(), abs=1 / 180)


@pytest.mark.long
@pytest.mark.parametrize("view", ["raw", "d1", "dd2.MEI"])
@pytest.mark.parametrize(("n_training", "n_models"), [(30, 150), (300, 150)])
def test_false_alarms_over_many_models(view, n_training, n_models):
    samples = (shuffled(n_training + 200, seed) for seed in range(n_models))
    novel, drift = false_alarms(samples, n_training, view)
    assert 0.005 <= novel <= 0.02
    # 5%, and two standard errors of this estimate.
    assert drift <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / n_models)


@pytest.mark.long
def test_false_alarms_on_public_sets(public_data):
    random = np.random.default_rng(0)
    sets = [fdacore.read(file)["signal"] for file in sorted(public_data.glob("labelled/*.csv"))]
    samples = [random.permutation(s.to_numpy())[:600] for s in sets * 6 if len(s) >= 200]
    novel, drift = false_alarms(samples, 100, "standardized")
    assert 0.005 <= novel <= 0.02
    assert drift <= 0.05
