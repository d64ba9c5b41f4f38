"""Write the examples' data: public tables that statsmodels and caret carry, and simulations.

Each study file credits its source. Run this from anywhere; it rewrites the data.csv files.
"""

import subprocess
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.datasets import elec_equip, grunfeld, macrodata
from statsmodels.formula.api import logit


def health_insurance_experiment() -> pd.DataFrame:
    with (files("statsmodels.datasets.randhie") / "src" / "randhie.csv").open() as file:
        source = pd.read_csv(file)
    poor = (source.hlthf + source.hlthp) > 0
    return pd.DataFrame(
        {
            "person": source.zper,
            "site": source.site,
            "year": source.year,
            "visits": source.mdvis,
            "admitted": np.where(source.totadm > 0, "yes", "no"),
            "years_eligible": source.time.round(4),
            "age": source.xage.round(1),
            "sex": np.where(source.female == 1, "female", "male"),
            "health": np.select([poor, source.hlthg == 1], ["fair or poor", "good"], "excellent"),
            "diseases": source.disea.round(1),
            "limitation": source.physlm.round(2),
            "mental_health": source.mhi.round(1),
            "coinsurance": source.coins,
        }
    )


def health_visits() -> pd.DataFrame:
    data = health_insurance_experiment().drop(columns="admitted")
    return data[data.person.isin(np.unique(data.person)[::4])]


def admission() -> pd.DataFrame:
    data = health_insurance_experiment().query("year == 1 and age >= 18")
    return data.drop(columns=["person", "year", "visits", "years_eligible"])


def attendance() -> pd.DataFrame:
    """Adults' whole years, each with the visits of the whole year before."""
    data = health_insurance_experiment().query("years_eligible == 1")
    before = data.assign(year=data.year + 1, earlier_visits=data.visits)
    data = data.merge(before[["person", "year", "earlier_visits"]]).query("age >= 18")
    kept = ["site", "year", "earlier_visits", "age", "sex", "diseases", "limitation", "coinsurance"]
    return data[kept].assign(frequent=np.where(data.visits >= 6, "yes", "no"))


def validation() -> pd.DataFrame:
    """Also writes the later years, and prints the study's equation, which comes from site 1."""
    data = attendance()
    first = data.query("site == 1 and year == 2")
    formula = "I(1 * (frequent == 'yes')) ~ np.log1p(earlier_visits) + age + I(sex == 'female')"
    print(logit(formula, first).fit(disp=False).params.round(3))
    later = data.query("site > 1 and year > 2")
    later.to_csv(Path(__file__).parent / "validation" / "later.csv", index=False)
    return data.query("site > 1 and year == 2")


def investment() -> pd.DataFrame:
    return grunfeld.load_pandas().data.astype({"year": int})[
        ["firm", "year", "invest", "value", "capital"]
    ]


def unemployment() -> pd.DataFrame:
    source = macrodata.load_pandas().data
    return pd.DataFrame(
        {
            "quarter": [
                f"{year:.0f}Q{q:.0f}" for year, q in zip(source.year, source.quarter, strict=True)
            ],
            "unemployment": source.unemp,
            "gdp_growth": (400 * np.log(source.realgdp).diff()).round(2),
            "bill_rate": source.tbilrate,
            "inflation": source.infl,
        }
    ).iloc[1:]


def equipment() -> pd.DataFrame:
    source = elec_equip.load().data.iloc[:, 0]
    return pd.DataFrame({"month": source.index.strftime("%Y-%m"), "turnover": source.to_numpy()})


def credit() -> pd.DataFrame:
    """Needs R with caret, which holds each category as columns of 0 and 1."""
    script = 'data(GermanCredit, package = "caret"); write.csv(GermanCredit, row.names = FALSE)'
    source = pd.read_csv(BytesIO(subprocess.check_output(["Rscript", "-e", script])))

    def category(prefix: str, *levels: str) -> np.ndarray:
        return np.array(levels)[source.filter(regex=rf"^{prefix}\.").to_numpy().argmax(axis=1)]

    # Statlog's names for the categories are wrong. These follow Grömping's corrected table.
    account = "no account", "overdrawn", "under 200 DM", "200 DM or salary"
    history = "past delay", "critical", "none or repaid", "up to date", "repaid here"
    savings = "none or unknown", "under 100 DM", "100 to 499 DM", "500 to 999 DM", "1,000 DM up"
    return pd.DataFrame(
        {
            "loan": source.Class.str.lower(),
            "months": source.Duration,
            "amount": source.Amount,
            "age": source.Age,
            "account": category("CheckingAccountStatus", *account),
            "history": category("CreditHistory", *history),
            "savings": category("SavingsAccountBonds", *savings),
        }
    )


def cirrhosis() -> pd.DataFrame:
    """Needs R with survival."""
    script = "write.csv(survival::pbc, row.names = FALSE)"
    source = pd.read_csv(BytesIO(subprocess.check_output(["Rscript", "-e", script])))
    return pd.DataFrame(
        {
            "years": (source.time / 365.25).round(4),
            "outcome": source.status.map({0: "alive", 1: "transplant", 2: "death"}),
            "age": source.age.round(1),
            "bilirubin": source.bili,
            "albumin": source.albumin,
            "oedema": source.edema,
            "prothrombin": source.protime,
            "copper": source.copper.astype("Int64"),
            "ast": source.ast,
            "large_liver": source.hepato.map({0: "no", 1: "yes"}),
            "stage": source.stage.astype("Int64"),
            "sex": source.sex.map({"f": "female", "m": "male"}),
        }
    )


def noise() -> pd.DataFrame:
    values = np.random.RandomState(0).standard_normal((60, 2000)).round(1)
    return pd.DataFrame(values).add_prefix("gene").assign(case=np.arange(60) % 2)


def classifiers() -> pd.DataFrame:
    random = np.random.RandomState(0)
    data = pd.DataFrame(random.standard_normal((400, 4)).round(2)).add_prefix("x")
    log_odds = 2.5 * data.x0 * data.x1 + data.x2
    return data.assign(event=(random.logistic(size=400) < log_odds).astype(int))


def survival() -> pd.DataFrame:
    random, count = np.random.RandomState(0), 600
    data = pd.DataFrame(
        {
            "age": random.normal(62, 10, count).round().astype(int),
            "stage": random.choice(["I", "II", "III"], count, p=[0.4, 0.35, 0.25]),
            "marker": random.lognormal(1, 0.8, count).round(2),
            "treatment": random.choice(["standard", "new"], count),
        }
    ).join(pd.DataFrame(random.standard_normal((count, 8)).round(2)).add_prefix("assay"))
    log_hazard = (
        0.06 * np.maximum(data.age - 60, 0)
        + data.stage.map({"I": 0, "II": 0.5, "III": 1.1})
        + 0.6 * np.log(data.marker)
        - 0.4 * (data.treatment == "new")
        + 0.3 * data.assay0
    )
    event = 130 * (random.exponential(size=count) / np.exp(log_hazard)) ** (1 / 1.3)
    followed = np.minimum(random.uniform(24, 84, count), random.exponential(150, count))
    months = np.ceil(np.minimum(event, followed)).astype(int)
    return data.assign(months=months, relapsed=(event <= followed).astype(int))


if __name__ == "__main__":
    public = (
        health_visits,
        admission,
        validation,
        investment,
        unemployment,
        equipment,
        credit,
        cirrhosis,
    )
    for make in (*public, noise, classifiers, survival):
        make().to_csv(Path(__file__).parent / make.__name__ / "data.csv", index=False)
