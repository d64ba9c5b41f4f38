"""Each interval method's equation and sources. Its words are in `templates/text/intervals.j2`."""

from nestreport.inference.sampling import FEWEST_COSINES, FITTING_NOISE, WIDENING
from nestreport.record.descriptions import MethodInfo
from nestreport.spec.study import StudySpec
from nestreport.words import say

_SANDWICH = r"\frac{G}{G - 1} \sum_g u_g^2"
_WIDENED = (
    rf"\mathrm{{SE}}^2 = \left(1 + a\,\frac{{n}}{{n_{{\mathrm{{train}}}}}}\right) {_SANDWICH}"
    r" + \left(\frac{b\,L}{n}\right)^2"
)

_METHODS = {
    "row_t": (_WIDENED, ["bayle2020"]),
    "cluster_t": (_WIDENED, ["cameron2015"]),
    "holdout_t": (rf"\mathrm{{SE}}^2 = {_SANDWICH}", ["cameron2015"]),
    "cosine_t": (
        r"\mathrm{SE}^2 = (1 + a)\,\frac{2}{\nu} \sum_{j=1}^{\nu} "
        r"\left(\sum_t u_t \cos\frac{\pi j (t - 1/2)}{T}\right)^2",
        ["lazarus2018"],
    ),
    "two_way_t": (
        r"\mathrm{SE}^2 = V_{\mathrm{group}} + V_{\mathrm{period}} - V_{\mathrm{cell}}",
        ["cameron2015", "lazarus2018"],
    ),
    "corrected_t": (
        r"\mathrm{SE}^2 = s^2 \left(\frac{1}{J} + "
        r"\frac{n_{\mathrm{test}}}{n_{\mathrm{train}}}\right)",
        ["nadeau2003"],
    ),
    "conservative_z": (
        r"\mathrm{SE}^2 = \frac{1}{2M} \sum_{m=1}^{M} (e_m - e'_m)^2",
        ["nadeau2003"],
    ),
    "bates": (
        r"\mathrm{SE}^2 = \frac{K - 1}{K}\,\frac{1}{RK} \sum_{r,k} "
        r"\left((e_{rk} - e'_{rk})^2 - v_{rk}\right)",
        ["bates2024"],
    ),
    "diebold_mariano": (
        r"\mathrm{SE}^2 = \frac{T\,(\gamma_0 + 2 \sum_{k=1}^{h-1} \gamma_k)}"
        r"{(T - h)(T - h + 1)}",
        ["diebold1995", "harvey1997"],
    ),
}


def method_info(name: str, study: StudySpec) -> MethodInfo:
    equation, references = _METHODS[name]
    details = say(
        f"intervals.{name}_details",
        widening=WIDENING,
        noise=FITTING_NOISE,
        fewest=FEWEST_COSINES,
        noise_in_differences=study.comparison_method != "format_1",
        repeats=study.confidence_repeats,
    )
    phrase = say(f"intervals.{name}")
    return MethodInfo(phrase=phrase, details=details, equation=equation, references=references)
