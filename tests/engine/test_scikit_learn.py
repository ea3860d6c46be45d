import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import counts, hidden, mixed
from scipy import sparse
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from priory import AugmentedNaiveBayes, Classifier, LabeledKFold, NaiveBayes


@parametrize_with_checks([NaiveBayes(), AugmentedNaiveBayes(), AugmentedNaiveBayes("averaged")])
def test_estimator_checks(estimator, check):
    check(estimator)


def folds_break_equivalence(estimator):
    reason = "weights count relative to their mean, and a row's copies are other rows"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::priory.LeakWarning")
@parametrize_with_checks([Classifier()], expected_failed_checks=folds_break_equivalence)
def test_estimator_checks_of_the_default(estimator, check):
    check(estimator)


@pytest.mark.parametrize("names", [["ham", "spam"], [1, 2], [-1, 1]])
def test_cross_val_predict_with_class_weights(names):
    X, y = counts(n_classes=2)

    def odds(class_weight):
        model = Classifier(class_weight=class_weight)
        shares = cross_val_predict(model, X, np.array(names)[y], cv=2, method="predict_proba")
        return shares[:, 1] / shares[:, 0]

    assert_allclose(odds({names[1]: 3, names[0]: 1}), 3 * odds(None))


def test_a_fold_may_lack_a_weighted_class():
    X, y = counts(n_classes=2)
    y = np.array(["rare", *np.array(["ham", "spam"])[y[1:]]])
    with pytest.warns(UserWarning, match="'rare', which is not among"):
        assert len(cross_val_predict(Classifier(class_weight={"rare": 5}), X, y, cv=2)) == len(y)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (NaiveBayes("multinomial", 0.3), naive_bayes.MultinomialNB(alpha=0.3)),
        (NaiveBayes("bernoulli", 0.3), naive_bayes.BernoulliNB(alpha=0.3)),
        (NaiveBayes("categorical", 0.3), naive_bayes.CategoricalNB(alpha=0.3)),
        (NaiveBayes("complement", 0.3, class_prior=[1] * 13), naive_bayes.ComplementNB(alpha=0.3)),
        (NaiveBayes("gaussian", 0), naive_bayes.GaussianNB(var_smoothing=0)),
    ],
)
@pytest.mark.parametrize("form", [np.float64, np.float32, np.int64, np.uint8, sparse.csr_array])
def test_probabilities_equal_scikit_learns(ours, theirs, form):
    X, y = counts(n_rows=1500, n_columns=7, n_classes=13)
    X, weight = np.minimum(X, 4), np.random.default_rng(0).uniform(0.5, 2, len(y))
    expected = theirs.fit(X, y, sample_weight=weight).predict_proba(X)
    ours.fit(form(X), y, sample_weight=weight)
    assert_allclose(ours.predict_proba(form(X)), expected, atol=1e-9, rtol=0)


def test_grid_search_over_a_pipeline_with_missing_labels():
    X, y = counts(n_rows=300)
    pipeline = make_pipeline(StandardScaler(), NaiveBayes())
    grid = {"naivebayes__unlabeled_weight": [0, 0.1]}
    labels = np.array(hidden(y, 100))
    search = GridSearchCV(pipeline, grid, cv=LabeledKFold(3), error_score="raise").fit(X, labels)
    assert search.best_score_ > 0.5
    assert search.score(X, labels) == search.score(X[:100], y[:100])


def test_folds_test_each_labeled_row_once_and_always_train_on_the_rest():
    labels = hidden(counts()[1], 31)
    folds = list(LabeledKFold(4).split(None, labels))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(31))
    assert all(sorted([*train, *test]) == list(range(120)) for train, test in folds)


@pytest.mark.parametrize("estimator", [NaiveBayes(), AugmentedNaiveBayes()])
def test_clone_and_pickle(estimator):
    X, y = mixed()
    expected = clone(estimator).fit(X, y).predict_proba(X)
    estimator.fit(X, y).predict(X)
    assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict_proba(X), expected)
