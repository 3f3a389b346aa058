"""Time queries beside pyAgrum and sampling beside pgmpy, and judge imputing beside scikit-learn's imputers."""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum
from common import planted, seconds
from pgmpy.readwrite import XMLBIFReader
from pgmpy.sampling import BayesianModelSampling
from sklearn.impute import KNNImputer, SimpleImputer

from banlearn import BANClassifier, read_table

DATA = Path(__file__).parents[1] / "data"
QUESTIONS = 300
SAMPLED_ROWS = 100_000
HIDDEN_SHARE = 0.2


def tables(paths: list[Path]) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    frames = {path.stem: read_table(path) for path in paths}
    return {name: (frame.iloc[:, :-1], frame.iloc[:, -1]) for name, frame in frames.items()}


def random_questions(model: BANClassifier, n_findings: int) -> list[tuple[dict[str, str], str]]:
    """Each has other findings, and is about another attribute, so that neither tool can repeat an answer."""
    rng = np.random.default_rng(0)
    levels = {name: list(map(str, model.probability_table(name))) for name in model.feature_names_in_}
    questions = []
    for _ in range(QUESTIONS):
        about, *known = rng.permutation(list(levels)).tolist()[: n_findings + 1]
        questions.append(({name: str(rng.choice(levels[name])) for name in known}, about))
    return questions


def compare_queries(model: BANClassifier, path: Path, n_findings: int) -> str:
    network = gum.BayesNet()
    network.loadBIFXML(str(path))
    engine = gum.LazyPropagation(network)
    engine.setNumberOfThreads(1)
    questions = random_questions(model, n_findings)

    def theirs() -> list[np.ndarray]:
        answers = []
        for findings, about in questions:
            engine.setEvidence(findings)
            engine.setTargets({about})
            answers.append(engine.posterior(about).toarray())
        return answers

    def ours() -> list[pd.Series]:
        return [model.query(findings, about=about) for findings, about in questions]

    for one, other in zip(ours(), theirs(), strict=True):
        np.testing.assert_allclose(one, other[: len(one)], atol=1e-5)
    our_time, their_time = seconds(ours), seconds(theirs)
    microseconds = 1e6 * our_time / QUESTIONS
    return f"query, {n_findings} findings: {microseconds:.0f} µs, {their_time / our_time:.1f}× pyAgrum's speed"


def compare_sampling(model: BANClassifier, path: Path) -> str:
    sampler = BayesianModelSampling(XMLBIFReader(str(path)).get_model())
    theirs = seconds(lambda: sampler.forward_sample(SAMPLED_ROWS, show_progress=False, n_jobs=1), 2)
    ours = seconds(lambda: model.sample(SAMPLED_ROWS))
    return f"sample {SAMPLED_ROWS:,} rows: {ours:.3f} s, {theirs / ours:.0f}× pgmpy's speed"


def compare_imputing(X: pd.DataFrame, y: pd.Series) -> str:
    """The share of hidden categories that each restores, after a fit on other rows. None sees those rows' classes."""
    rng = np.random.default_rng(0)
    X = X.loc[:, X.nunique() <= 20].astype("category")
    is_test = rng.random(len(X)) < 0.3
    truth = X[is_test]
    hidden = (rng.random(truth.shape) < HIDDEN_SHARE) & truth.notna().to_numpy()
    train, test = X[~is_test], truth.mask(hidden)

    def by_network() -> pd.DataFrame:
        return BANClassifier().fit(train, y[~is_test]).impute(test)

    def by_mode() -> np.ndarray:
        return SimpleImputer(strategy="most_frequent").fit(train.astype(object)).transform(test.astype(object))

    def by_neighbours() -> pd.DataFrame:
        """On one-hot columns, so that the neighbours vote."""
        votes = KNNImputer(keep_empty_features=True).fit(one_hot(train)).transform(one_hot(test))
        by_column = np.split(votes, np.cumsum([len(X[name].cat.categories) for name in X])[:-1], axis=1)
        return pd.DataFrame(
            {name: X[name].cat.categories[each.argmax(1)] for name, each in zip(X, by_column, strict=True)}
        )

    results = []
    for name, impute in {"banlearn": by_network, "most frequent": by_mode, "5 neighbours": by_neighbours}.items():
        right = np.asarray(impute(), object) == truth.to_numpy(object)
        results.append(f"{name} {right[hidden].mean():.1%} in {seconds(impute, 2):.3f} s")
    return "fit and impute: " + "; ".join(results)


def one_hot(X: pd.DataFrame) -> np.ndarray:
    return np.hstack([pd.get_dummies(column, dtype=float).mask(column.isna()) for _, column in X.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, default=sorted(DATA.glob("*.csv")), help="with the class last")
    warnings.simplefilter("ignore")
    named = tables(parser.parse_args().tables) | {"planted, 200 attributes": planted(5_000, 200, 3, 2)[:2]}
    for name, (X, y) in named.items():
        model = BANClassifier(calibrate=False).fit(X, y)
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            model.export(path := Path(folder, "network.xmlbif"))
            for n_findings in (3, X.shape[1] * 2 // 3):
                print(" ", compare_queries(model, path, n_findings))
            print(" ", compare_sampling(model, path))
        print(" ", compare_imputing(X[:2_000], y[:2_000]), flush=True)


if __name__ == "__main__":
    main()
