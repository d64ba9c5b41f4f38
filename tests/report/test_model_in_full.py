"""The printed equation, the ratios and the table of characteristics."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report import studies
from scipy.special import expit

import nestreport as nr
from nestreport import report
from nestreport.record.public import printable, public_record
from nestreport.report.text import spans

R = json.loads((Path(__file__).parents[1] / "reference" / "ratios.json").read_text())
DATA = pd.DataFrame(R["data"])
TWO = {"outer": nr.KFold(2)}
SURVIVAL = "Surv(time, status) ~ "


def printed_program(result):
    """The lines under "The equation", as a reader would copy them."""
    (text,) = [
        "".join("\n" if span.kind == "break" else span.text for span in spans(block.text))
        for block in report.everything(result._run).blocks
        if getattr(block, "style", "") == "command" and spans(block.text)[0].text.startswith("eta")
    ]
    return text


def executed(program, data):
    """R's arithmetic by NumPy, with none of our formula code."""
    names = {name: data[name].to_numpy() for name in data}
    names |= {"pmax": np.maximum, "exp": np.exp, "log": np.log, "plogis": expit, "I": np.asarray}
    names |= {"c": lambda *x: np.array(x), "cumsum": np.cumsum, "head": lambda x, n: x[:n]}
    python = re.sub(r"([-+])\n", r"\1 ", program).replace("^", "**")
    exec(re.sub(r"(?<=\d) & ", ") * (", python), names)  # noqa: S102
    return names


@pytest.mark.filterwarnings("ignore:A spline was extrapolated")
@pytest.mark.parametrize(
    ("formula", "keys"),
    [
        ("z ~ bs(x, df = 5) + poly(e, 3) + ordered(g) + I(e - mean(e)):w", {}),
        ("case ~ rcs(x, 4) * g + scale(z) + cut(e, 3) + factor(w)", {}),
        ("count ~ ns(x, 3) + cut(z, c(-9, 0, 1, 9)) + (w > 1)", {"exposure": "e"}),
        ("case ~ x + z + g + log(e)", {"models": {"m": nr.Ridge(penalty=0.1, pca=2)}}),
        ("case ~ s(x, k = 5) + g", {"models": {"m": nr.GAM()}}),
        (SURVIVAL + "ns(x, 2) + g", {"risk_time": [3, 8]}),
        (SURVIVAL + "x * g", {"risk_time": 3, "models": {"m": nr.Lasso(penalty=0.01)}}),
        ("grade ~ x + g", {"family": "multinomial"}),
        ("grade ~ x + g + offset(z)", {"family": "ordinal"}),
    ],
)
def test_the_printed_equation_alone_gives_the_predictions(formula, keys):
    result = nr.Study(formula, **TWO, **keys).run(DATA)
    outputs, equation = result.record.outcome.outputs, result.record.final.equation
    example = pd.read_csv(io.StringIO(pd.DataFrame([equation.example]).to_csv()))
    new = pd.concat([DATA.assign(x=DATA.x[::-1].to_numpy() * 1.05), example]).ffill()
    found = executed(printed_program(result), new)
    ours = np.reshape(result.predict(new), (len(new), -1))
    assert np.column_stack([found[name] for name in outputs]) == pytest.approx(ours, 2e-4, 2e-4)
    assert list(equation.predicted.values()) == pytest.approx(ours[-1])


def test_a_cox_equation_is_centred_on_the_mean_whichever_row_comes_first():
    data = DATA.assign(x=DATA.x.mask(DATA.index == DATA.time.idxmin(), 40)).sort_values("time")
    result = nr.Study(SURVIVAL + "x + g", risk_time=5, **TWO).run(data)
    found = executed(printed_program(result), data)
    assert found["eta"].mean() == pytest.approx(0, abs=1e-4)
    assert found["predicted"] == pytest.approx(result.predict(data), abs=2e-5)


@pytest.mark.parametrize("missing", ["error", "multiple"])
def test_the_printed_equation_gives_competing_risks_to_within_what_it_says(missing):
    data = DATA.assign(status=DATA.status * (1 + (DATA.index % 4 == 0)))
    gappy = data.assign(x=data.x.mask((data.index < 20) & (missing == "multiple")))
    keys = {"risk_time": [3, 8], "event": 1, "censored": 0, "missing": missing, **TWO}
    result = nr.Study(SURVIVAL + "x + g + offset(z / 4)", **keys).run(gappy)
    program, gap = printed_program(result), result.record.final.equation.steps.gap
    rows, outputs = data.iloc[20:], result.record.outcome.outputs
    found = [executed(program, rows.iloc[[at]]) for at in range(len(rows))]
    risks = np.array([[one[name] for name in outputs] for one in found])
    assert np.abs(risks - result.predict(rows).to_numpy()).max() < gap + 5e-5 < 0.01


@pytest.mark.parametrize(
    ("name", "formula", "keys"),
    [
        ("logistic", "case ~ x + g", TWO),
        ("logistic", "case ~ scale(x) + C(g, Sum)", TWO),
        ("clustered", "case ~ x + g", {"group": "site"}),
        ("rate", "count ~ x + g", {"exposure": "e", **TWO}),
        ("cox", SURVIVAL + "x + g", {"risk_time": 5, **TWO}),
        (
            "centres",
            SURVIVAL + "x + g + strata(z > 0)",
            {"risk_time": 5, "group": "site", "weights": "w"},
        ),
        ("ordinal", "grade ~ x + g", {"family": "ordinal", **TWO}),
        ("classes", "grade ~ x + g", {"family": "multinomial", **TWO}),
    ],
)
def test_ratios_and_their_intervals_are_those_of_r(name, formula, keys):
    found = nr.Study(formula, **keys).run(DATA).record.final.ratios.ratios
    ours = [(one.value, one.lower, one.upper) for one in found if not one.is_reference]
    assert np.array(ours) == pytest.approx(np.array(R["ratios"][name]), rel=1e-4)
    levels = [one for one in found if one.level][:3]
    assert [one.rows for one in levels] == DATA.groupby("g").size().tolist()
    if name == "rate":
        assert [one.exposure for one in levels] == pytest.approx(DATA.groupby("g").e.sum().tolist())


@pytest.mark.parametrize(
    ("obstacle", "keys"),
    [
        ("penalty", {"models": {"m": nr.Ridge(penalty=0.1)}}),
        ("selection", {"models": {"a": nr.GLM(), "b": nr.GLM("~ x")}}),
        ("imputation", {"missing": "impute"}),
        ("groups", {"group": "w", "outer": nr.LeaveOneGroupOut()}),
    ],
)
def test_no_interval_is_given_where_it_would_be_wrong(obstacle, keys):
    data = DATA.assign(x=DATA.x.mask((DATA.index < 9) & ("missing" in keys)))
    found = nr.Study("case ~ x + g", **keys).run(data).record.final.ratios
    assert found.obstacle == obstacle and all(one.lower is None for one in found.ratios)


def test_table_one_has_medians_counts_and_missing_values_by_outcome_and_no_mean_of_codes():
    data = DATA.assign(x=DATA.x.mask(DATA.index < 7))
    keys = {"risk_time": 5, "time_unit": "months", "missing": "impute", **TWO}
    result = nr.Study(SURVIVAL + "x + factor(w)", **keys).run(data)
    tables, events = result.tables(), data.query("status == 1")
    column = tables["table_one"].set_index(tables["table_one"].characteristic.str.strip())["event"]
    low, middle, high = events.x.quantile([0.25, 0.5, 0.75])
    assert column["x"] == f"{middle:.1f} [{low:.1f}, {high:.1f}]"
    assert column["2"] == f"{(events.w == 2).sum()} ({(events.w == 2).mean():.0%})"
    assert column["Missing"] == str(events.x.isna().sum())
    means = tables["characteristics"].set_index("column")["mean"]
    assert means[["status", "w"]].isna().all() and means["x"] == pytest.approx(data.x.mean())
    counted = f"{(events.time <= 5).sum()} events by 5 months"
    assert counted in studies.sections(result._run)["data"] and counted in result.methods()


def test_small_levels_classes_and_groups_are_withheld():
    data = DATA.assign(g=DATA.g.mask(DATA.index < 4, "rare"), case=1 * (DATA.index % 30 == 0))
    record = nr.Study("case ~ x + g", **TWO).run(data).record
    shown = printable(record)
    sizes = {one.level: one.rows for one in shown.final.ratios.ratios if one.level}
    assert sizes["rare"] is None and list(sizes.values()).count(None) == 2
    assert all(not one.by_class for one in shown.characteristics)
    assert "rare" not in shown.characteristics[-1].overall.counts
    assert "rare" not in json.dumps(public_record(record))

    data = DATA.assign(site=DATA.index // 6, year=DATA.index % 6)
    keys = {"group": "site", "time": "year", "outer": nr.RollingOrigin(origins=2)}
    shown = printable(
        nr.Study("count ~ x + factor(site)", family="poisson", **keys).run(data).record
    )
    assert shown.final.equation is None
    assert [one.predictor for one in shown.final.ratios.ratios] == ["x"]
