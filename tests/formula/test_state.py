"""A stored encoding, applied to new data."""

import copy
import random

import numpy as np
import pytest
from formula.tables import encode, mixed_table, table

from nestreport.errors import DataError, NestreportError
from nestreport.formula import Designer

OLD = table(x=[1, 2, 6], g=["007", "8", "x"], b=[True, False, True], id=[1, 2, 3])


def predict(new, *, impute=False, old=OLD):
    state = encode(". - id", old, impute=impute).state()
    encoding = Designer(new, impute=False, functions={}).restore(state)
    return encoding.matrix(np.arange(new.n_rows)).tolist()


def test_levels_are_matched_by_their_text():
    new = table(x=[5, 5], g=["x", "new"], b=[1, 0])
    assert predict(new) == [[5, 0, 1, 1], [5, 1 / 3, 1 / 3, 0]]


def test_labels_that_were_read_as_numbers_still_match():
    assert predict(table(x=[5, 5], g=[7, 8], b=[1, 1])) == [[5, 0, 0, 1], [5, 1, 0, 1]]
    with pytest.raises(DataError, match="could be the level `07` or `7`"):
        predict(table(g=[7]), old=table(g=["07", "7"], id=[1, 2]))


def test_missing_values_are_imputed_only_if_the_study_did():
    new = table(x=[None, 5], g=[None, "x"], b=[None, False])
    assert predict(new, impute=True) == [[2, 0, 0, 1], [5, 0, 1, 0]]
    with pytest.raises(DataError, match="`x` is missing in row 1"):
        predict(new)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (table(x=["5 kg"], g=["x"], b=[1]), "`x` held numbers .* but holds text"),
        (table(x=[5], g=["x"], b=[2]), "`b` held TRUE or FALSE .* but holds numbers"),
        (table(X=[5], g=["x"], b=[1]), "no column `x`. Did you mean `X`?"),
        (table(x=[np.inf], g=["x"], b=[1]), "`x` is infinite or undefined in row 1"),
    ],
)
def test_new_data_that_do_not_suit_are_refused(new, message):
    with pytest.raises(DataError, match=message):
        predict(new)


def damage(value, rng):
    """Replace or remove one item somewhere inside."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.85:
        damage(value[key], rng)
    elif rng.random() < 0.2:
        del value[key]
    else:
        junk = [None, 0, -1, 0.0, 1e308, -1e308, 10**400, np.nan, "", "(", "label", "date", [], {}]
        value[key] = rng.choice(junk)


@pytest.mark.filterwarnings("error")
def test_a_damaged_state_gives_a_finite_matrix_or_our_error(seed=0, count=600):
    data, rng, rows = mixed_table(), random.Random(seed), np.arange(60)
    right = "ns(x, 3) * g + bs(day, 4) + rcs(z, 3) + poly(scale(x), 2) + cut(z, 3) + b"
    state, refused = encode(right, data, impute=True).state(), 0
    for _ in range(count):
        damage(damaged := copy.deepcopy(state), rng)
        try:
            encoding = Designer(data, impute=False, functions={}).restore(damaged)
            assert np.isfinite(encoding.matrix(rows)).all()
            encoding.describe(), encoding.unseen(rows), encoding.extrapolated(rows)
        except NestreportError:
            refused += 1
    assert count / 2 < refused < count
