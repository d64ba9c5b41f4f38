"""Whatever a study file holds, it gives a result or a NestreportError."""

import copy
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import nestreport as nr

TEXT = """
formula = "y ~ x + f"
title = "Größe"
group = "g"
[models.m]
type = "ridge"
grid = { penalty = [1, 0.1] }
"""
rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"g": np.arange(96) % 8, "t": np.arange(96) // 8, "x": rng.normal(size=96)}
).assign(y=rng.gamma(2, size=96), f=rng.choice(list("abc"), 96), b=rng.random(96) < 0.5, one=1.0)
SCHEMES = [
    {"scheme": "group_kfold", "folds": 3, "repeats": 1, "stratify": True},
    {
        "scheme": "rolling_origin",
        "origins": 2,
        "horizon": 1,
        "gap": 0,
        "step": 1,
        "window": 6,
        "group_folds": None,
    },
    {"scheme": "blocked", "folds": 3, "gap": 1},
    {"scheme": "holdout", "fraction": 0.3, "by": "groups"},
    {"scheme": "predefined", "column": "g"},
]
MODELS = [
    {
        "type": "glm",
        "formula": "~ ns(x, {k}) + f",
        "grid": {"k": [1, 2]},
        "screen": None,
        "pca": None,
    },
    {
        "type": "elastic_net",
        "l1_ratio": 0.5,
        "grid": {"penalty": {"log_uniform": [0.01, 1]}},
        "draws": 2,
        "unpenalized": ["x"],
    },
    {"type": "estimator", "class": "sklearn.tree.DecisionTreeRegressor", "max_depth": 2},
    {"type": "glm", "formula": "~ lag(x, 1)", "missing_indicators": True},
    {"type": "last_value", "season": 1},
]
VALUES = [
    *(None, True, 0, 1, 2, -1, 0.5, 1.5, 10**9, 10**30, 1e308, float("nan")),
    *(
        "",
        "x",
        "y",
        "g",
        "t",
        "f",
        "b",
        "one",
        "~ .",
        "b ~ x",
        "f ~ x",
        "one ~ x",
        "Surv(y, b) ~ x",
        "cbind(g, t) ~ x",
    ),
    *(
        "auc",
        "r2",
        "mase",
        "one_se",
        "fold_mean",
        "impute",
        "poisson",
        "cox",
        "custom",
        "mixed",
        "{x}",
        "\0",
    ),
    *([], [0], [0.5, 2], ["x"], ["mae", "mae"], [[1]], {}, {"x": 1}, {"x": [1]}, {"proxy": "why"}),
]


def tables_in(keys):
    yield keys
    for value in keys.values():
        if isinstance(value, dict) and value:
            yield from tables_in(value)


def mutated_keys(pick):
    keys = copy.deepcopy(
        {
            "formula": "y ~ x + f",
            "group": "g",
            "time": "t",
            "outer": pick(SCHEMES),
            "models": {"a": pick(MODELS), "b": pick(MODELS)},
        }
    )
    for _ in range(pick([1, 1, 2])):
        table = pick([keys, *tables_in(keys)])
        table[pick(list(nr.Study.model_fields if table is keys else table))] = copy.deepcopy(
            pick(VALUES)
        )
    return keys


def mutated_study(seed):
    """Most mutations fail the schema; go on to one that gets further."""
    pick = random.Random(seed).choice
    while True:
        with suppress(nr.NestreportError):
            return nr.Study.from_mapping(mutated_keys(pick))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "seeds", [range(80), pytest.param(range(80, 2500), marks=pytest.mark.slow)]
)
def test_mutated_studies(seeds):
    finished = 0
    for seed in seeds:
        try:
            assert mutated_study(seed).run(DATA).methods()
            finished += 1
        except nr.NestreportError:
            continue
        except Exception as error:
            error.add_note(f"seed {seed}: {mutated_study(seed)!r}")
            raise
    assert finished > len(seeds) / 20


def test_mutated_bytes(tmp_path):
    source, path, loaded = random.Random(0), tmp_path / "study.toml", 0
    for _ in range(500):
        content = bytearray(TEXT.encode())
        at = source.randrange(len(content))
        content[at : at + source.randrange(3)] = source.choice(
            [b"", b"[" * 5000, b'"', b"\n", b"9" * 5000, source.randbytes(2)]
        )
        path.write_bytes(content)
        try:
            loaded += bool(nr.Study.from_toml(path))
        except nr.NestreportError:
            continue
    assert 0 < loaded < 500


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_study_file_as_editors_save_it(tmp_path, encoding, newline):
    (tmp_path / "study.toml").write_text(TEXT, encoding=encoding, newline=newline)
    models = {"m": nr.Ridge(grid={"penalty": [1, 0.1]})}
    assert nr.Study.from_toml(tmp_path / "study.toml") == nr.Study(
        "y ~ x + f", title="Größe", group="g", models=models
    )


def test_arguments_after_the_first_go_by_name():
    with pytest.raises(nr.NestreportError, match="by name"):
        nr.KFold(5, 2)


def quantile_loss(level):
    def pinball(observed, predicted):
        return np.mean((observed - predicted) * (level - (observed < predicted)))

    return nr.Metric(pinball, higher_is_better=False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"loss": quantile_loss(0.9), "metrics": [quantile_loss(0.1)]},
            "two measures named `pinball`",
        ),
        ({"outer": 5}, "`outer` should be a scheme"),
        ({"inner": nr.KFold}, "`inner` should be a scheme"),
        ({"models": {"a": nr.GLM}}, "`models.a` should be a model"),
        ({"benchmarks": {"a": LinearRegression()}}, "`benchmarks.a` is a scikit-learn estimator"),
    ],
)
def test_slips_in_python_are_named(keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        nr.Study("y ~ x", **keys)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ('[models.m]\ntype = "glm"\ngroup = "g"', "`group`. It is a key of the whole study"),
        ('[outer]\nscheme = "kfold"\nseed = 1', "above the first [table]"),
        ('[read]\nmissing = "drop"', "above the first [table]"),
        ("folds = 10", "It belongs in `outer` or `inner`."),
        ('template = "clinical"', "It belongs in `document`."),
        ("sead = 1", "Did you mean `seed`?"),
        ('metrics = "mae"', "`metrics` should be a list, in square brackets, not 'mae'."),
        ('[models.m]\ntype = "forest"', "`models.m.type` should be one of 'glm'"),
        ('[outer]\nscheme = "loocv"', "not 'loocv'"),
        ('[models.m]\ntype = "lasso"\npenalty = [1, 2]', "go in the model's `grid`"),
        ("[document]\nversion = 1.10", "`document.version` should be text, in quotes"),
        ('formula = "y ~ z"', 'only once.\n    formula = "y ~ z"'),
        ("family = binomial", "text in quotes.\n    family = binomial"),
        ("family = “binomial”", "straight quotes"),
        ("seed =\xa01", "no-break space"),
        (r'data = "C:\Users\a.csv"', "single quotes"),
        ("[outer]\nstratify = TRUE", "lower case"),
        ("thresholds = c(0.1, 0.2)", "as [1, 2, 3]"),
        ('title = "Two\nlines"', "several lines"),
    ],
)
def test_common_slips_get_their_own_remedy(lines, said, tmp_path):
    (tmp_path / "s.toml").write_text(f'formula = "y ~ x"\n{lines}\n', encoding="utf-8")
    with pytest.raises(nr.NestreportError) as refusal:
        nr.Study.from_toml(tmp_path / "s.toml")
    assert said in str(refusal.value)


def test_data_in_place_of_a_study_or_a_name_are_pointed_out(tmp_path):
    DATA.to_csv(tmp_path / "data.csv")
    with pytest.raises(nr.NestreportError, match="nestreport init"):
        nr.Study.from_toml(tmp_path / "data.csv")
    with pytest.raises(nr.NestreportError, match=r"not Series\. Give a column's name"):
        nr.Study("y ~ x", group=DATA["g"])


def test_a_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch):
    home, elsewhere = tmp_path / "home", tmp_path / "elsewhere"
    for folder in (home / "studies", home / "ours", elsewhere):
        folder.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.chdir(elsewhere)
    DATA.to_csv(home / "data.csv", index=False)
    (home / "studies/s.toml").write_text('data = "~/data.csv"\nformula = "y ~ x"')
    (home / "ours/template.toml").write_text("")
    nr.Study.from_toml("~/studies/s.toml").run(out="~/first").save("~/second")
    assert nr.load("~/second").report("~/r.docx", template="~/ours") == home / "r.docx"
    assert nr.verify("~/first", "~/data.csv")
    assert not list(elsewhere.iterdir())
    with pytest.raises(nr.NestreportError, match="does not exist"):
        nr.verify("~/third")
    DATA.to_csv(elsewhere / "~draft.csv", index=False)
    assert nr.verify("~/first", "~draft.csv")
