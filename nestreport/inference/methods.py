"""What each interval method says about itself in a report."""

from nestreport.inference.sampling import FEWEST_COSINES, FITTING_NOISE, WIDENING
from nestreport.record.descriptions import MethodInfo

_SCALE = (
    "A bounded measure's limits are found on the log or logit scale, and a difference's on its own."
)
_SANDWICH = r"\frac{G}{G - 1} \sum_g u_g^2"
_ALLOWANCE = (
    "The variance is widened because the n rows that test one fit train the others. For a mean "
    f"loss L, a = min(1, {WIDENING:g}/√G) and b = {FITTING_NOISE:g}; for a ratio, a ranking or a "
    f"paired difference, a = min(1, {2 * WIDENING:g}/√G), and for the last two b = 0. These "
    f"constants were chosen by simulation. The degrees of freedom are Satterthwaite's. {_SCALE}"
)
_WIDENED = (
    rf"\mathrm{{SE}}^2 = \left(1 + a\,\frac{{n}}{{n_{{\mathrm{{train}}}}}}\right) {_SANDWICH}"
    r" + \left(\frac{b\,L}{n}\right)^2"
)

METHODS = {
    "row_t": MethodInfo(
        phrase="a t interval over rows, widened for the overlap of training sets",
        details="Each of the G test rows contributes its jackknife influence u on the score, "
        f"once however often it was scored. {_ALLOWANCE}",
        equation=_WIDENED,
        references=["bayle2020", "nadeau2003"],
    ),
    "cluster_t": MethodInfo(
        phrase="a cluster-robust t interval, widened for the overlap of training sets",
        details="Each of the G test groups contributes its jackknife influence u on the score. "
        f"{_ALLOWANCE}",
        equation=_WIDENED,
        references=["cameron2015", "nadeau2003"],
    ),
    "holdout_t": MethodInfo(
        phrase="a t interval over the one test set",
        details="Each of the G test rows, or groups where they are declared, contributes its "
        "jackknife influence u on the score. The fitted model is taken as given. The degrees of "
        f"freedom are Satterthwaite's. {_SCALE}",
        equation=rf"\mathrm{{SE}}^2 = {_SANDWICH}",
        references=["cameron2015"],
    ),
    "cosine_t": MethodInfo(
        phrase="a t interval robust to autocorrelation (equal-weighted cosine)",
        details="Each of the T test periods (folds, for the author's own measure) contributes its "
        "jackknife influence u on the score, so shocks common to a period count once. The "
        f"degrees of freedom ν are ⌊0.4 T^(2/3)⌋, but at least {FEWEST_COSINES} and under T. "
        f"The variance is widened by a = min(1, {WIDENING:g}/√T), chosen by simulation. {_SCALE}",
        equation=r"\mathrm{SE}^2 = (1 + a)\,\frac{2}{\nu} \sum_{j=1}^{\nu} "
        r"\left(\sum_t u_t \cos\frac{\pi j (t - 1/2)}{T}\right)^2",
        references=["lazarus2018"],
    ),
    "two_way_t": MethodInfo(
        phrase="a t interval robust to both groups and autocorrelated periods",
        details="The cluster-robust variance over groups and the equal-weighted cosine variance "
        "over periods, each widened as when it is used alone, are added, less the part that both "
        "hold; the result is at least the larger of the two, and has the smaller of their "
        f"degrees of freedom. {_SCALE}",
        equation=r"\mathrm{SE}^2 = V_{\mathrm{group}} + V_{\mathrm{period}} - V_{\mathrm{cell}}",
        references=["cameron2015", "lazarus2018"],
    ),
    "corrected_t": MethodInfo(
        phrase="a corrected resampled t interval",
        details="The author's own measure is known only by fold, so s is the standard deviation "
        "of the J fold scores or, for a pooled score, of their jackknife pseudo-values. There are "
        "J − 1 degrees of freedom.",
        equation=r"\mathrm{SE}^2 = s^2 \left(\frac{1}{J} + "
        r"\frac{n_{\mathrm{test}}}{n_{\mathrm{train}}}\right)",
        references=["nadeau2003"],
    ),
    "diebold_mariano": MethodInfo(
        phrase="the Diebold–Mariano test with the Harvey–Leybourne–Newbold correction",
        details="The loss differences of the T test periods have autocovariances γ, counted up to "
        "one less than the longest forecast horizon h. There are T − 1 degrees of freedom.",
        equation=r"\mathrm{SE}^2 = \frac{T\,(\gamma_0 + 2 \sum_{k=1}^{h-1} \gamma_k)}"
        r"{(T - h)(T - h + 1)}",
        references=["diebold1995", "harvey1997"],
    ),
}
