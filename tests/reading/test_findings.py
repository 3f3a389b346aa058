import datetime as dt

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier, BanlearnError
from banlearn.reading.findings import read_finding


def test_a_finding_is_read_as_a_cell_is():
    X = pd.DataFrame({"age": np.arange(60) % 30 + 35.5, "rooms": [1, 2, 3] * 20, "colour": ["red", "blue"] * 30})
    X["at"] = [dt.time(k % 20) for k in range(60)]
    model = BANClassifier(bins={"age": [50]}).fit(X, np.arange(60) // 7 % 2).model_
    typed = [("age", "1,200.5"), ("age", "?"), ("rooms", "2"), ("at", "6:30 PM"), ("colour", "Red")]
    assert [read_finding(model, *each) for each in typed] == [1200.5, None, 2, 18.5, "Red"]
    for name, text in [("age", "old"), ("colour", "rde")]:
        with pytest.raises(BanlearnError, match=text):
            read_finding(model, name, text)
