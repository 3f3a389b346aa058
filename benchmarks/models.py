"""The models that `accuracy.py` compares. Each runs on one thread, and otherwise at its defaults."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from banlearn import BANClassifier, TunedBANClassifier

HIDDEN_COPIES = 4


def encoded(model):
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")
    others = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer(numbers, remainder=others), model)


class HidingLightGBM(LGBMClassifier):
    """Trained on the rows, and on copies of them in which each row has a random share of its cells hidden."""

    def fit(self, X, y):
        rng = np.random.default_rng(0)
        copies = [X.mask(rng.random(X.shape) < rng.random((len(X), 1))) for _ in range(HIDDEN_COPIES)]
        weights = np.repeat([1, *[1 / HIDDEN_COPIES] * HIDDEN_COPIES], len(X))
        return super().fit(pd.concat([X, *copies]), pd.concat([y] * (1 + HIDDEN_COPIES)), sample_weight=weights)


class CatBoost:
    """It takes categories as text, and no gaps among them."""

    def fit(self, X, y):
        from catboost import CatBoostClassifier

        self.categories = list(X.select_dtypes("category"))
        self.model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
        self.classes_ = self.model.fit(self.as_text(X), y, cat_features=self.categories).classes_
        return self

    def predict_proba(self, X):
        return self.model.predict_proba(self.as_text(X), thread_count=1)

    def as_text(self, X):
        return X.assign(**{name: X[name].cat.codes.astype(str) for name in self.categories})


def ebm():
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(n_jobs=1)


MODELS = {
    "tuned BAN": lambda: TunedBANClassifier(n_jobs=1),
    "plain tuned": lambda: TunedBANClassifier(subtypes=1, n_jobs=1),
    "BAN": lambda: BANClassifier(n_jobs=1),
    "uncalibrated BAN": lambda: BANClassifier(calibrate=False, n_jobs=1),
    "two parents": lambda: BANClassifier(max_parents=2, n_jobs=1),
    "TAN": lambda: BANClassifier("loglik", calibrate=False, n_jobs=1),
    "naive Bayes": lambda: BANClassifier(penalty=np.inf, calibrate=False, n_jobs=1),
    "LightGBM": lambda: LGBMClassifier(verbose=-1, n_jobs=1),
    "hiding LightGBM": lambda: HidingLightGBM(verbose=-1, n_jobs=1),
    "random forest": lambda: encoded(RandomForestClassifier(random_state=0)),
    "logistic": lambda: encoded(LogisticRegression(max_iter=1000)),
    "CatBoost": CatBoost,
    "EBM": ebm,
}
