"""The methods and results paragraphs, for an author to paste into a manuscript."""

from collections.abc import Iterable
from typing import Any

from nestreport.errors import counted, listing
from nestreport.record.rounding import Rounding, level, stated
from nestreport.record.schema import Record
from nestreport.report import references, words
from nestreport.report.text import capital, clip, curled, printable_text, sentences

MOST_WORDS = 300
FEWEST_WORDS = 150
# Levels of detail. Side matters go first, then formulas, then everything about single models.
FULL, BRIEF, TERSE, NO_TERMS, COUNTS = range(5)
SOURCES = {
    "ridge": "hoerl1970",
    "lasso": "tibshirani1996",
    "elastic_net": "zou2005",
    "ets": "hyndman2002",
    "estimator": "pedregosa2011",
}
DESCRIBED = {"type", "formula", "grid", "draws", "class"}  # a model's keys that other words cover


class Methods(str):
    """The methods paragraph. It also has `results`, `references` and their `bibtex`."""

    results: str
    references: list[str]
    bibtex: str


class _Writer:
    """Writes the paragraph at one level of detail, noting what it cites."""

    def __init__(self, record: Record, detail: int) -> None:
        self.record, self.study, self.detail = record, record.study, detail
        self.cited: list[str] = []
        self.formula = ""  # of the model described last

    def cite(self, *keys: str | bool | None) -> str:
        new = [key for key in keys if isinstance(key, str) and key not in self.cited]
        self.cited += new
        return references.cite(new)

    def paragraph(self, *, padded: bool = False) -> str:
        record = self.record
        return sentences(
            self.aim(),
            self.data(),
            self.candidates(),
            self.splits(),
            record.protocol.outer.details if padded else None,
            self.learning(),
            self.selection(),
            self.scoring(),
            self.uncertainty(),
            self.comparisons(),
            self.final_model(),
            record.protocol.seeds,
            self.software(),
        )

    def aim(self) -> str:
        record, tuned = self.record, words.is_tuned(self.record)
        forward = self.study["outer"]["scheme"] == "rolling_origin"
        lead = self.study.get("lead")
        ahead = f", {counted(lead, 'period')} ahead," if lead else ""
        scale = " (scored on that scale)" * record.outcome.transformed
        return (
            f"We used {words.design_name(record)}"
            f"{self.cite(tuned and 'varma2006', forward and 'tashman2000')} to estimate how well "
            f"we could predict {clip(words.predictand(record), 160)}{scale}{ahead} for "
            f"{clip(record.protocol.generalises_to, 120)}"
        )

    def data(self) -> str:
        rows, study = self.record.rows, self.study
        text = f"The data were {words.sample(self.record)}"
        if lost := rows.read - rows.used:
            text += f", after excluding {lost:,}"
            text += " (complete cases only)" * (study["missing"] == "drop")
        roles = {"weights": "as relative weights", "exposure": "as exposure"}
        if all(spec["type"] != "estimator" for spec in study["models"].values()):
            roles["exposure"] += " (a log offset)"
        used = [f"{clip(study[key], 40)} {how}" for key, how in roles.items() if study.get(key)]
        text += f", with {listing(used)}" if used else ""
        return text + f"; {rows.reached:,} rows entered a fit or a score" * bool(rows.idle)

    def model(self, name: str, spec: dict[str, Any]) -> str:
        info = self.record.model_info[name]
        cited = self.cite(
            SOURCES.get(spec["type"]),
            self.study["family"] == "cox" and "cox1972",
            bool(spec.get("draws")) and "bergstra2012",
        )
        grid = words.grid(self.record, name)
        if grid and spec.get("draws"):
            grid = f"{counted(info.candidates, 'random draw')}: {grid}"
        tuned = words.axes(self.record, name)
        fixed = {
            key: value
            for key, value in {**spec, **(spec.get("params") or {})}.items()
            if key not in DESCRIBED and key not in tuned
            if value not in (None, [], "") and value is not False and not isinstance(value, dict)
        }
        terms, on = words.terms(info.formula, 12 if self.detail <= BRIEF else 6), ""
        if info.formula and self.detail < NO_TERMS:
            on = " on the same terms" if info.formula == self.formula else f" on {terms}"
        elif len(self.study["models"]) > 1:
            on = f" “{clip(name, 30)}”"
        self.formula = info.formula
        settings = "; ".join(filter(None, [grid, words.settings(fixed), cited[2:-1]]))
        return f"{clip(info.phrase, 120)}{on}" + (f" ({settings})" if settings else "")

    def benchmark(self, name: str) -> str:
        unscored = ", which could not be scored" * (self.record.benchmarks[name].value is None)
        if name in words.AUTOMATIC:
            return words.model_phrase(self.record, name) + unscored
        self.formula = ""
        return self.model(name, self.study["benchmarks"][name]) + unscored

    def candidates(self) -> str:
        record = self.record
        count = f"{len(record.candidates):,} candidates"
        if self.detail == COUNTS and words.is_tuned(record):
            return f"We considered {count} from {counted(len(record.models), 'model')}"
        models = [self.model(name, spec) for name, spec in self.study["models"].items()]
        if not words.is_tuned(record):
            return f"The model was {models[0]}, with nothing tuned"
        return f"We considered {count}: {_series(models)}"

    def splits(self) -> str:
        outer, inner = self.record.protocol.outer, self.record.protocol.inner
        if not inner:
            return f"Performance was measured by {clip(outer.phrase, 260)}"
        same = "the same scheme" if inner.phrase == outer.phrase else clip(inner.phrase, 260)
        return (
            f"The outer loop used {clip(outer.phrase, 260)}, and the inner loop split each outer "
            f"training set by {same}"
        )

    def learning(self) -> str:
        learned = words.learned(self.record, 8)
        if learned and self.detail < TERSE:
            return learned
        imputed = ", imputation included," * (self.study["missing"] == "impute")
        return f"Each fit{imputed} used its own training rows only"

    def selection(self) -> str:
        record = self.record
        if not words.is_tuned(record):
            return (
                f"With a single candidate {words.idle_inner_loop(record)}, so the estimate assumes "
                "that the model was not chosen on these data"
            )
        best = (
            "highest" if record.measure_info[record.estimate.measure].higher_is_better else "lowest"
        )
        rule = (
            f"candidate with the {best} inner {words.loss_label(record)} (ties to the first listed)"
        )
        if self.study["selection"] == "one_se":
            rule = (
                f"first listed candidate within one standard error of the {best} inner "
                f"{words.loss_label(record)}{self.cite('breiman1984')}"
            )
        return f"The {rule} was refitted on the whole outer training set and scored on its test set"

    def scoring(self) -> str:
        record = self.record
        loss = "Scores were" if words.is_tuned(record) else f"The {words.loss_label(record)} was"
        unlike = {"pooled": " (pooled)", "fold_mean": " (averaged over folds)"}
        del unlike[record.estimate.aggregation]
        others = [
            record.measure_info[name].label + unlike.get(metric.aggregation, "")
            for name, metric in list(record.metrics.items())[1:]
        ]
        also = ""
        if others and self.detail == FULL:
            scaled = self.cite("mase" in record.metrics and "hyndman2006")
            also = f"; we also report the {listing(others, 6)}{scaled}"
        elif excepted := [one for one in others if one.endswith(tuple(unlike.values()))]:
            also = f", except for the {listing(excepted, 6)}"
        return f"{loss} {words.aggregated(record)}{also}"

    def uncertainty(self) -> str:
        record, estimate = self.record, self.record.estimate
        if estimate.method and estimate.lower is not None:
            method = record.interval_methods[estimate.method]
            text = f"The {level(estimate.confidence)} confidence interval is {method.phrase}"
            text = references.with_citation(text, self.cite(*method.references))
        else:
            text = "No confidence interval is given" + f", because {estimate.reason}" * bool(
                estimate.reason
            )
        return text

    def comparisons(self) -> str | None:
        record = self.record
        if self.detail >= TERSE or not record.benchmarks:
            return None
        names = listing(map(self.benchmark, record.benchmarks), 4)
        text = f"The benchmark{'s were' if len(record.benchmarks) > 1 else ' was'} {names}"
        if not (methods := {one.method for one in record.comparisons if one.method}):
            return text
        tests = "paired tests"
        if "diebold_mariano" in methods:
            cited = self.cite(*record.interval_methods["diebold_mariano"].references)
            tests = f"corrected Diebold–Mariano tests{cited}"
            tests += " where defined, and otherwise the interval’s method" * (len(methods) > 1)
        if any(one.p_holm != one.p_value for one in record.comparisons):
            tests += f", adjusted for multiplicity{self.cite('holm1979')}"
        return f"{text}, and comparisons used {tests}"

    def final_model(self) -> str:
        if self.detail == FULL or self.study["outer"].get("window"):
            return self.record.refit.final
        how = (
            "selected and fitted in the same way on" if words.is_tuned(self.record) else "fitted to"
        )
        return f"The final model was {how} all rows"

    def software(self) -> str:
        ours, *others = words.software(self.record)
        shown = others if self.detail == FULL else others[:1]
        return f"Analyses used {ours} with {listing(shown)} (run {self.record.run_id})"


def _series(items: Iterable[str]) -> str:
    """Semicolons keep long items apart."""
    *first, last = items
    return "; ".join([*first, f"and {last}" if first else last])


def _results(record: Record) -> str:
    others = [
        f"{record.measure_info[name].label} was {stated(one)}"
        for name, one in list(record.metrics.items())[1:]
    ]
    benchmarks = [
        f"{Rounding.matching(one)(one.value)} for {words.benchmark_name(record, name)}"
        for name, one in record.benchmarks.items()
        if one.value is not None
    ]
    slopes = [
        f"The calibration slope was {words.with_limits(one.slope, record.estimate.confidence)}"
        for one in record.diagnostics.calibration
        if one.slope and one.slope.value is not None and not one.outcome
    ]
    final = record.final
    wins = sum(final.is_same(fold) for fold in record.outer_folds)
    folds = len(record.outer_folds)
    share = "all" if wins == folds else f"{wins or 'none'} of the"
    agreed = f", which won {share} {folds:,} outer folds" * (folds > 1)
    raised = [check.code for check in words.warnings(record)]
    return sentences(
        f"Over {counted(record.rows.scored, 'held-out row')}, {words.subject(record)}’s "
        f"{words.loss_label(record)} was {stated(record.estimate)}"
        + (f", against {listing(benchmarks, 4)}" if benchmarks else ""),
        words.against_benchmark(record),
        capital(listing(f"the {one}" for one in others)) if others else None,
        *slopes,
        f"The final search chose {words.candidate(final)}{agreed}" * words.is_tuned(record),
        f"Automatic checks raised {counted(len(raised), 'warning')} ({', '.join(raised)})"
        * bool(raised),
        "The leakage audit failed" if record.audit and not record.audit.passed else None,
        "The study departed from its locked plan"
        if record.lock and record.lock.departures
        else None,
    )


def methods_of(record: Record) -> Methods:
    """Say as much as fits in 300 words."""
    for detail in range(COUNTS + 1):
        writer = _Writer(record, detail)
        if len((paragraph := writer.paragraph()).split()) <= MOST_WORDS:
            break
    if len(paragraph.split()) < FEWEST_WORDS:
        writer = _Writer(record, detail)
        paragraph = writer.paragraph(padded=True)
    methods = Methods(printable_text(curled(paragraph)))
    methods.results = printable_text(curled(_results(record)))
    methods.references = references.formatted(writer.cited)
    methods.bibtex = references.bibtex(writer.cited)
    return methods
