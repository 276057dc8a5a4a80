"""What holds for every algorithm."""

import math
import pickle
from datetime import date

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hedgerow as hr
from tests.boosting.cases import every_algorithm, mixed_frame, numbers
from tests.shared_data import TABLES

Boost = hr.AdaBoostClassifier


@parametrize_with_checks([Boost(), hr.DecisionStump()])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_in_a_pipeline_and_a_grid_search(backend, rng):
    X, y = numbers(rng, 60_000, 40)
    pipeline = make_pipeline(StandardScaler(), Boost(n_estimators=5, n_jobs=2))
    search = GridSearchCV(pipeline, {"adaboostclassifier__max_leaf_nodes": [2, 12]}, cv=2, error_score="raise")
    alone = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend, n_jobs=2):
        assert_array_equal(search.fit(X, y).cv_results_["mean_test_score"], alone)
    assert alone[1] > alone[0]


@every_algorithm
def test_the_model_does_not_depend_on_threads_or_row_order(algorithm, classes, rng):
    X, y = numbers(rng, 80_000, 30, classes, missing=0.05)
    shuffle, options = rng.permutation(len(y)), {"algorithm": algorithm, "n_estimators": 6, "random_state": 1}
    one, three = (Boost(n_jobs=jobs, **options).fit(X, y) for jobs in (1, 3))
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    assert one.guarantee_ == three.guarantee_
    assert_array_equal(Boost(**options).fit(X[shuffle], y[shuffle]).model_.ensemble.splits, one.model_.ensemble.splits)


@every_algorithm
def test_a_weight_is_a_number_of_copies_and_zero_is_absence(algorithm, classes, rng):
    X, y = mixed_frame(rng, 1500, classes)
    weights = rng.integers(0, 4, 1500)
    X.loc[0, "home town"], y[0], weights[0] = "only here", "odd", 0
    weighted = Boost(algorithm=algorithm).fit(X, y, weights)
    repeated = Boost(algorithm=algorithm).fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)
    kept = weights > 0
    assert_array_equal(
        Boost(algorithm=algorithm).fit(X[kept], y[kept], weights[kept]).predict_proba(X), weighted.predict_proba(X)
    )
    assert_array_equal(np.isnan(weighted.margins_), ~kept)


@every_algorithm
def test_the_bound_holds_and_its_error_is_the_models_own(algorithm, classes):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X, y = numbers(rng, rng.integers(10, 300), 4, classes, noise=rng.choice([0, 0.5, 9]), missing=seed % 2 * 0.2)
        weights = rng.random(len(y)) ** rng.choice([0, 1, 20])
        shape = (
            {}
            if algorithm == "doubling"
            else {"learning_rate": rng.choice([0.1, 1, 3]), "max_leaf_nodes": rng.integers(2, 9)}
        )
        model = Boost(algorithm=algorithm, n_estimators=rng.integers(1, 60), calibrate=False, **shape).fit(
            X, y, weights
        )
        wrong = model.predict(X) != y
        assert model.guarantee_.holds and model.guarantee_.observed == pytest.approx(np.average(wrong, weights=weights))
        assert (
            np.abs(model.margins_).max() <= 1 + 1e-9
            and (model.margins_[wrong] <= 0).all()
            and (model.margins_[~wrong] >= 0).all()
        )
        assert ((model.edges_ >= 0) & (model.edges_ <= 1)).all()


@every_algorithm
def test_probabilities_are_calibrated_and_agree_with_predict(algorithm, classes, rng):
    X, y = numbers(rng, 24_000, classes=classes, noise=1.0)
    model = Boost(algorithm=algorithm).fit(X[:4000], y[:4000])
    chances, named = model.predict_proba(X[4000:]), model.predict(X[4000:])
    assert_array_equal(named, chances.argmax(axis=1))
    assert chances.max(axis=1).mean() == pytest.approx((named == y[4000:]).mean(), abs=0.06)
    sharper, softer = (chances**power / (chances**power).sum(axis=1, keepdims=True) for power in (1.5, 1 / 1.5))
    assert log_loss(y[4000:], chances) < min(log_loss(y[4000:], sharper), log_loss(y[4000:], softer))
    if algorithm != "real":
        assert_array_equal(Boost(algorithm=algorithm, calibrate=False).fit(X[:4000], y[:4000]).predict(X[4000:]), named)
    assert_allclose(list(model.staged_predict_proba(X[:50]))[-1], model.predict_proba(X[:50]))
    assert_allclose(list(model.staged_decision_function(X[:50]))[-1], model.decision_function(X[:50]))
    assert_allclose(np.exp(model.predict_log_proba(X[4000:])), chances)


@pytest.mark.parametrize("algorithm", ["real", "samme"])
def test_a_rare_class_gets_its_true_rate(algorithm, rng):
    X = rng.normal(size=(60_000, 5))
    y = rng.random(60_000) < 1 / (1 + np.exp(5.5 - X[:, 0]))
    assert Boost(algorithm=algorithm).fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.25)


def test_noisy_labels_do_not_wreck_the_default(rng):
    X, y = numbers(rng, 12_000, noise=0)
    noisy = np.where(rng.random(12_000) < 0.25, 1 - y, y)
    model = Boost().fit(X[:6000], noisy[:6000])
    assert model.score(X[6000:], y[6000:]) > 0.88 and log_loss(noisy[6000:], model.predict_proba(X[6000:])) < 0.62
    assert log_loss(rng.permutation(y), Boost().fit(X, rng.permutation(y)).predict_proba(X)) < 0.7


@every_algorithm
def test_early_stopping_on_a_validation_set(algorithm, classes, rng):
    X, y = numbers(rng, 900, classes=classes, noise=3)
    model = Boost(algorithm=algorithm, n_estimators=3000, learning_rate=1).fit(
        X[:400], y[:400], X_val=X[400:], y_val=y[400:]
    )
    assert len(model) < 500 and "training rows" in model.guarantee_.statement
    same = Boost(algorithm=algorithm, n_estimators=len(model), learning_rate=1, early_stopping=False)
    assert_allclose(
        same.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:]).predict_proba(X), model.predict_proba(X), atol=1e-4
    )


@every_algorithm
@pytest.mark.parametrize(
    "trial",
    [
        "rate of 10",
        "10,000 rounds",
        "tiny weights",
        "scattered weights",
        "huge weights",
        "perfect stump",
        "constant",
        "all missing",
        "extreme values",
    ],
)
def test_nothing_overflows(algorithm, classes, trial, rng):
    (X, y), options, weights = numbers(rng, 120, 3, classes), {}, None
    match trial:
        case "rate of 10":
            options = {"n_estimators": 300} | ({} if algorithm == "doubling" else {"learning_rate": 10})
        case "10,000 rounds":
            options = {"n_estimators": 10_000}
        case "tiny weights" | "huge weights":
            weights = np.full(120, 1e-300 if trial == "tiny weights" else 1e307)
        case "scattered weights":
            weights = np.where(y == 0, 1e-300, 10.0 ** rng.integers(-300, 300, 120))
        case "perfect stump":
            X[:, 1] = y
        case "constant" | "all missing":
            X[:] = 7 if trial == "constant" else np.nan
        case "extreme values":
            X = np.sign(X) * np.where(np.abs(X) > 1, 1.7e308, 5e-324)
    model = Boost(algorithm=algorithm, **options).fit(X, y, weights)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert (
        model.guarantee_.holds
        and np.isfinite([model.guarantee_.bound, *model.margins_, *model.feature_importances_]).all()
    )
    assert np.isfinite(model.decision_function(X)).all() and np.isfinite(model.explain(X)).all()
    if trial == "perfect stump" and classes == 2:
        assert model.score(X, y) == 1
    if trial in ("tiny weights", "huge weights"):
        assert_array_equal(model.predict_proba(X), Boost(algorithm=algorithm).fit(X, y).predict_proba(X))


def test_every_kind_of_table_gives_the_same_model(rng):
    X, y = mixed_frame(rng)
    model = Boost().fit(X, y)
    columns = {name: [None if pd.isna(cell) else cell for cell in X[name]] for name in X}
    forms = [
        X.astype({"home town": "category"}),
        X.astype(object),
        X.convert_dtypes(),
        pl.DataFrame(columns),
        columns,
        X.to_numpy(),
    ]
    for form in [*forms, pl.DataFrame(columns).cast({"home town": pl.Categorical})]:
        assert_array_equal(Boost().fit(form, y).predict_proba(form), model.predict_proba(X))
        assert_array_equal(model.predict_proba(form), model.predict_proba(X))
    assert_array_equal(model.predict_proba(X[X.columns[::-1]].assign(extra=1)), model.predict_proba(X))
    assert list(model.explain(X).columns) == [*X.columns, "(base)"]
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def test_every_kind_of_matrix_gives_the_same_model(rng):
    X, y = numbers(rng)
    X = np.maximum(X, 0).astype(np.float32)
    expected = Boost().fit(X, y).predict_proba(X)
    for form in (
        X.astype(float),
        np.asfortranarray(X),
        X.tolist(),
        sparse.csc_array(X),
        pd.DataFrame(X),
        pl.DataFrame(X),
    ):
        assert_array_equal(Boost().fit(form, y).predict_proba(form), expected)


def test_unseen_levels_and_informative_gaps(rng):
    shops = rng.integers(0, 600, 20_000)
    X = pl.DataFrame({"shop": [f"s{shop}" for shop in shops], "gap": np.where(rng.random(20_000) < 0.2, np.nan, 1.0)})
    model = Boost().fit(X, (shops % 2 == 1) | X["gap"].is_nan().to_numpy())
    probe = pl.DataFrame({"shop": ["s2", "s3", "s2", "never seen", None], "gap": [1.0, 1.0, None, None, None]})
    assert model.predict(probe).tolist() == [False, True, True, True, True]


@pytest.mark.parametrize(
    "labels",
    [(False, True), (-3, 8), ("a", "b"), (0.5, 1.5), (7, "x"), ((1, 2), (1, 3)), (date(2020, 1, 1), date(2021, 1, 1))],
)
def test_labels_of_any_type(labels, tmp_path):
    hr.save(Boost().fit([[1], [0]] * 20, labels[::-1] * 20), tmp_path / "model.json")
    model = hr.load(tmp_path / "model.json")
    assert model.predict([[0], [1]]).tolist() == model.classes_.tolist() == list(labels)


def test_class_weights_are_sample_weights(rng):
    X, y = numbers(rng, classes=4)
    y = y == 0
    expected = Boost().fit(X, y, np.where(y, 3.0, 1.0)).predict_proba(X)
    assert_array_equal(Boost(class_weight={True: 3}).fit(X, y).predict_proba(X), expected)
    balanced = Boost().fit(X, y, np.where(y, 2.0, 2 / 3)).predict_proba(X)
    assert_allclose(Boost(class_weight="balanced").fit(X, y).predict_proba(X), balanced)


def test_the_progress_bar(rng, capsys):
    Boost(verbose=True, n_estimators=3).fit(*numbers(rng))
    assert "100%" in capsys.readouterr().err


X2, Y2 = pd.DataFrame({"height": [1.0, 2.0], "b": [3.0, 4.0]}), [0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Boost().fit(X2, [1, 1]), "only one class, 1"),
        (lambda: Boost().fit(X2, Y2, [1, 0]), "only one class, 0"),
        (lambda: Boost().fit(X2, Y2, [1, -1]), "row 1: a weight must be finite and not negative"),
        (lambda: Boost().fit(X2, Y2, [0, 0]), "all zero"),
        (lambda: Boost().fit(X2, [0, None]), "row 1: the label is missing"),
        (lambda: Boost().fit(X2, [0, 1, 1]), "unequal lengths"),
        (lambda: Boost().fit(np.zeros((300, 1)), range(300)), "the limit is 256"),
        (lambda: Boost().fit(X2.replace(4, np.inf), Y2), "row 1, column 'b': the value is infinite"),
        (lambda: Boost().fit([[0], [1], [np.inf]], [0, 0, 1], [0, 1, 1]), "row 2, column 0: the value is infinite"),
        (
            lambda: Boost().fit(X2, Y2).predict(X2.rename(columns={"height": "hieght"})),
            "missing.*'height'; did you mean 'hieght'",
        ),
        (lambda: Boost().fit(X2, Y2).predict([[1]]), "X has 1 features, but AdaBoostClassifier is expecting 2"),
        (lambda: Boost().fit(X2, Y2).predict(X2.assign(b="tall")), "column 'b': 'tall' is not a number"),
        (lambda: Boost().fit(X2, Y2, X_val=X2, y_val=[0, 2]), "unknown class 2"),
        (lambda: Boost().fit(X2, Y2, X_val=X2), "go together"),
        (lambda: Boost(algorithm="doubling").fit([[0], [1], [2]], [0, 1, 2]), "Only binary"),
        (lambda: Boost(algorithm="doubling", max_leaf_nodes=3).fit(X2, Y2), "does not apply"),
        (lambda: Boost(algorithm="samme", early_stopping=True).fit(X2, Y2), "needs X_val"),
        (lambda: Boost(algorithm="pairwize").fit(X2, Y2), "did you mean 'pairwise'"),
        (lambda: Boost(KNeighborsClassifier()).fit(X2, Y2), "sample_weight"),
        (lambda: Boost(hr.DecisionStump(), algorithm="real").fit(X2, Y2), "only by samme"),
        (lambda: Boost(learning_rate=0).fit(X2, Y2), "learning_rate"),
        (lambda: Boost(class_weight={"yes": 2}).fit(X2, Y2), "class_weight"),
        (
            lambda: Boost(algorithm="samme", max_leaf_nodes=3).fit([[0], [1], [2]], [0, 1, 0]).scorecard(),
            "only a model of stumps",
        ),
    ],
)
def test_bad_input_gets_one_clear_error(call, message):
    with pytest.raises(hr.InputError, match=message):
        call()


def test_the_defaults_beat_lightgbms_on_the_public_tables(shared):
    errors, losses = [], []
    for name in TABLES:
        X, y, test_X, test_y = shared.table(name)
        model, reference = Boost().fit(X, y), shared.lightgbm_reference(name)
        errors.append((1 - model.score(test_X, test_y)) / (1 - reference["accuracy"]))
        losses.append(log_loss(test_y, model.predict_proba(test_X)) / reference["log_loss"])
    assert math.prod(errors) ** (1 / 7) <= 0.97 and math.prod(losses) ** (1 / 7) <= 1.0


@pytest.mark.parametrize("noise", [0.0, 0.2])
@pytest.mark.parametrize(("columns", "values"), [(1, 100), (2, 10), (6, 2)])
def test_rows_that_recur_are_learned_cell_by_cell(columns, values, noise, rng):
    X = rng.integers(values, size=(20_000, columns))
    truth = rng.permutation(values**columns)[X @ values ** np.arange(columns)] % 2
    y = truth ^ (rng.random(20_000) < noise)
    model = Boost().fit(X[:10_000], y[:10_000])
    assert model.score(X[10_000:], truth[10_000:]) > 0.97 and model.guarantee_.holds
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(1 - noise, abs=0.04)
    assert_array_equal(model.margins_ > 0, model.predict(X[:10_000]) == y[:10_000])
    cells, counts = np.unique(np.column_stack([X, y])[:10_000], axis=0, return_counts=True)
    assert_allclose(Boost().fit(cells[:, :-1], cells[:, -1], counts).predict_proba(X), model.predict_proba(X))


def test_copies_of_a_row_stay_on_one_side_of_the_holdout(rng):
    X, y = rng.normal(size=(1000, 5)), rng.integers(0, 2, 1000)
    model = Boost().fit(X.repeat(5, axis=0), y.repeat(5))
    assert model.predict_proba(rng.normal(size=(1000, 5))).max(axis=1).mean() < 0.62


def test_many_levels_with_many_classes_or_an_interaction(rng):
    codes, z = rng.integers(500, size=15_000), rng.normal(size=15_000)
    for levels, y in ((codes, codes % 20), (codes % 50, (z > 0) ^ (codes % 2 == 0))):
        X = pd.DataFrame({"level": pd.Categorical(levels), "z": z})
        assert Boost().fit(X[:10_000], y[:10_000]).score(X[10_000:], y[10_000:]) > 0.95


def test_a_small_table_of_noise_is_not_trusted(rng):
    fits = (Boost().fit(rng.normal(size=(45, 4)), rng.integers(0, 2, 45)) for _ in range(10))
    assert (
        np.mean([log_loss(np.arange(500) % 2, model.predict_proba(rng.normal(size=(500, 4)))) for model in fits]) < 0.75
    )


def test_numbers_that_came_as_text_stay_numbers(rng):
    X, y = numbers(rng)
    expected = Boost().fit(np.where(X[0, 0] == X, np.nan, X), y).predict_proba(X)
    for form in (X.astype(object), X.astype(str)):
        form[0, 0] = ""
        assert_array_equal(Boost().fit(form, y).predict_proba(X), expected)
        form[0, 0] = "?"
        with pytest.raises(hr.InputError, match=r"row 0, column 0: '\?' is not a number"):
            Boost().fit(form, y)
    assert_array_equal(Boost().fit(np.ma.masked_equal(X, X[0, 0]), y).predict_proba(X), expected)


def test_mixed_names_dates_and_durations(rng):
    days = rng.integers(0, 400, 300)
    X = pd.DataFrame({2020: pd.to_timedelta(days, "D"), "day": pd.to_datetime(rng.permutation(days), unit="D").date})
    y = (days > 100) & (X["day"] > date(1970, 6, 1))
    assert Boost().fit(X, y).score(X[X.columns[::-1]], y) > 0.97
