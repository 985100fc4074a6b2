import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from fdacore.errors import InputError
from fdacore.methods.estimator import FeatureClusterer


@pytest.mark.parametrize("method", ["kmeans", "ward", "gmm"])
def test_passes_the_estimator_checks(method):
    results = check_estimator(FeatureClusterer(method=method, starts=2), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_only_mixtures_offer_probabilities():
    assert hasattr(FeatureClusterer(method="gmm"), "predict_proba")
    assert not hasattr(FeatureClusterer(method="kmeans"), "predict_proba")


@pytest.mark.parametrize(
    "wrong", [{"starts": 0}, {"rho": "big"}, {"method": "wart"}, {"n_clusters": "auto"}]
)
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        FeatureClusterer(**wrong).fit(np.eye(4))
