import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn.cli.messages import with_flags
from tests.support import run


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("It can't be. Lower `max_levels=`, as it's slow.", "It can't be. Lower --max-levels, as it's slow."),
        ('The columns\' names: `na="my column=?"`', "The columns' names: --na 'my column=?'"),
        ("`header=False`, `header=True` or `subtypes=1`", "--no-header, --header or --subtypes 1"),
        ("`sample_weight=` and `groups=`", "--weight and --group"),
    ],
)
def test_options_are_shown_as_flags(written, shown):
    assert with_flags(written) == shown


@given(st.lists(st.sampled_from(["`bins=`", '`na="x"`', "'", '"', "\\", "`", " ", "a", "\n"])).map("".join))
def test_quoted_text_is_never_rewritten(text):
    assert with_flags(f"It isn't {text!r}, so pass `drop=`.") == f"It isn't {text!r}, so pass --drop."


def test_a_files_name_is_never_rewritten(tmp_path):
    (path := tmp_path / "`bins=`.csv").write_text("`na=`,y\n1,a\n")
    message = run("fit", path, "-t", "label", fails=True).stderr
    assert f"{path}: " in message and "'`na=`'" in message and "--target" in message
