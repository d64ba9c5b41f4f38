"""Write tests/record/format_1/: what the release at commit 17751d9 stored.

Run it only with that commit installed. The point is that the folders stay as they were, so it
leaves alone any that exists.
"""

import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from verify.kinds import STUDY_FILE, command, panel  # noqa: E402

SAVED = HERE / "format_1"
THREE = 'outer = { scheme = "kfold", folds = 3 }'
PANEL = 'group = "site"\ntime = "t"\nouter = { scheme = "rolling_origin", origins = %d }'
STUDIES = {
    "binomial": f"""formula = "ill ~ ns(x, 2) + arm"\nevent = "yes"\n{THREE}
        selection = "one_se"\nacceptance = {{ auc = 0.7 }}\nsubgroups = ["arm"]
        models.lasso = {{ type = "lasso", grid = {{ penalty_fraction = [0.5, 0.1] }} }}""",
    "trials": f'formula = "cbind(visits, t + 1) ~ x"\n{THREE}',
    "poisson": f"""formula = "visits ~ x + arm"\nexposure = "w"\n{THREE}
        models.net = {{ type = "elastic_net", grid = {{ penalty = [0.1, 0.01] }} }}""",
    "gamma": 'formula = "w ~ x + gappy"\nfamily = "gamma"\nmissing = "impute"\nouter = "holdout"',
    "tweedie": f'formula = "visits ~ x"\nfamily = "tweedie"\npower = 1.5\nweights = "w"\n{THREE}',
    "negative_binomial": f'formula = "I(visits^2) ~ x"\nfamily = "negative_binomial"\n{THREE}',
    "multinomial": f'formula = "grade ~ x"\n{THREE}',
    "ordinal": f'formula = "grade ~ x"\nlevels = ["a", "b", "c"]\n{THREE}',
    "cox": """formula = "Surv(months, died) ~ x"\nrisk_time = 0.5\ngroup = "site"
        outer = { scheme = "group_kfold", folds = 3 }""",
    "mixed": f'formula = "y ~ x + (1 | site)"\n{PANEL % 2}\nmodels.mixed.type = "mixed"',
    "lags": f'formula = "y ~ lag(y, 1) + x"\nloss = "mase"\n{PANEL % 8}',
    "last_value": f'formula = "y ~ 1"\n{PANEL % 2}\nmodels.naive.type = "last_value"',
    "arima": f'formula = "y ~ x"\n{PANEL % 1}\nmodels.ar = {{ type = "arima", p = 1 }}',
    "ets": f'formula = "y ~ 1"\n{PANEL % 1}\nmodels.ets.type = "ets"',
    "estimator": f"""formula = "y ~ x + z"\n{THREE}\n[models.tree]\ntype = "estimator"
        class = "sklearn.tree.DecisionTreeRegressor"\ngrid = {{ max_depth = [1, 2] }}""",
}
TEMPLATE = {
    "template.toml": 'extends = "model_risk"\nsubtitle = "Model dossier"\nparts = ["flow"]\n'
    'crosswalks = ["reforms"]\n',
    "style.css": ":root { --accent: #005a43 }\n",
    "report.html.j2": """{% extends "nestreport/report.html.j2" %}
{% block header %}<p>Dossier: {{ report.title }}, {{ document.owner }}</p>\
{{ super() }}{% endblock %}
{% block after_section %}{% if section.name == "data" %}
<p>All {{ record.rows.used }} rows are confidential.</p>
<p>Outer: {{ record.protocol.outer.phrase }}. Refit: {{ record.refit.final }}</p>
<p>Loss: {{ record.measure_info[record.estimate.measure].label }}.</p>
<p>First check: {{ record.checks[0].title }}. {{ record.comparisons[0].sentence }}</p>
{% endif %}{% endblock %}
""",
    "report.tex.j2": """<% extends "nestreport/report.tex.j2" %>
<% block after_section %><% if section.name == "data" %>
All << record.rows.used >> rows are confidential.
Outer: << record.protocol.outer.phrase | inline >>.
<% endif %><% endblock %>
""",
}


def grouped_run():
    SAVED.mkdir()
    columns = ["site", "x", "z", "arm", "y"]
    panel(sites=6, periods=10)[columns].round(2).to_csv(SAVED / "data.csv", index=False)
    with tempfile.TemporaryDirectory() as name:
        study, test, run = Path(name, "study.toml"), Path(name, "test.csv"), SAVED / "run"
        study.write_text(STUDY_FILE)
        shutil.copy(SAVED / "data.csv", name)
        panel(seed=1, sites=4, first_site=6).to_csv(test, index=False)
        assert command("lock", study) == 0
        assert command("run", study, "--out", run, "--audit", "--no-report") == 0
        assert command("assess", run, test) == 0
        assert command("predict", run, SAVED / "data.csv", "--to", SAVED / "predicted.csv") == 0


def one_of_each(folder):
    folder.mkdir()
    whole = panel(sites=6, periods=18).round(2).eval("gappy = z.where(z < 1)")
    data, later = folder / "data.csv", folder / "later.csv"
    whole.query("t < 16").to_csv(data, index=False)
    whole.query("t >= 16").to_csv(later, index=False)
    for name, text in STUDIES.items():
        study, run = folder / f"{name}.toml", folder / name
        lines = ['data = "data.csv"', *map(str.strip, text.splitlines()), ""]
        study.write_text("\n".join(lines))
        more = ["--history", data] * (name in ("lags", "last_value"))
        more += ["--data", data] * (name == "estimator")
        assert command("lock", study) == 0
        assert command("run", study, "--out", run, "--no-report") == 0
        assert command("predict", run, later, "--to", folder / f"{name}.csv", *more) == 0
        assert command("assess", run, later, "--no-report", *more) == 0
    assert command("report", folder / "cox", "--to", folder / "cox.pdf") == 0


if not SAVED.exists():
    grouped_run()
if not (SAVED / "kinds").exists():
    one_of_each(SAVED / "kinds")
if not (SAVED / "template").exists():
    (SAVED / "template").mkdir()
    for name, text in TEMPLATE.items():
        (SAVED / "template" / name).write_text(text)
for guard in SAVED.rglob(".nestreport.lock"):
    guard.unlink()
