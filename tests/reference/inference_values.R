# Makes inference_values.json: Rscript tests/reference/inference_values.R
set.seed(4)
n <- 90
group <- rep(0:17, each = 5)
x <- rnorm(n) + rnorm(18)[group + 1]
p <- round(plogis(1.6 * x - 0.3), 2) * 0.98 + 0.01 # with ties
other <- round(plogis(x + rnorm(n)), 3)
y <- rbinom(n, 1, plogis(x))
weight <- round(runif(n, 0.5, 2), 2)

# The slope's or the intercept's estimate and cluster-robust standard error.
robust <- function(fit, term) {
  variance <- sandwich::vcovCL(fit, cluster = group, type = "HC0")
  c(coef(fit)[[term]], sqrt(variance[term, term]))
}
tight <- glm.control(epsilon = 1e-14)

valid <- rms::val.prob(p, y, pl = FALSE)
curve <- pROC::roc(y, p, direction = "<", quiet = TRUE)
rival <- pROC::roc(y, other, direction = "<", quiet = TRUE)
at <- pROC::coords(curve, 0.3, ret = c("sensitivity", "specificity", "ppv", "npv"))
binary <- list(
  y = y, p = p, other = other, weight = weight, group = group,
  slope = valid[["Slope"]], brier = valid[["Brier"]],
  weighted_slope = robust(glm(y ~ qlogis(p), quasibinomial, weights = weight, control = tight), 2),
  weighted_intercept = robust(
    glm(y ~ offset(qlogis(p)), quasibinomial, weights = weight, control = tight), 1
  ),
  auc = as.numeric(curve$auc), auc_variance = pROC::var(curve, method = "delong"),
  delong_z = pROC::roc.test(curve, rival, method = "delong")$statistic[[1]],
  at_threshold = unlist(at, use.names = FALSE)
)

exposure <- round(runif(n, 0.2, 3), 2)
expected <- round(exposure * exp(0.6 * x), 3)
count <- rpois(n, exposure * exp(0.4 * x + 0.2))
counts <- list(
  y = count, predicted = expected, exposure = exposure,
  slope = robust(
    glm(count ~ log(expected / exposure) + offset(log(exposure)), poisson, control = tight), 2
  ),
  log_ratio = robust(glm(count ~ offset(log(expected)), poisson, control = tight), 1)
)

first <- round(as.numeric(arima.sim(list(ma = c(0.6, 0.3)), 36)), 3)
second <- round(0.7 * first + rnorm(36), 3)
forecasts <- list(
  first = first, second = second,
  p_values = sapply(1:4, function(h) forecast::dm.test(first, second, h = h)$p.value[[1]])
)

time <- ceiling(rexp(n, exp(x) / 6))
censored <- ceiling(rexp(n, 1 / 8))
status <- as.numeric(time <= censored)
time <- pmin(time, censored)
fit <- survival::survfit(survival::Surv(time, status) ~ 1, weights = weight)
survival <- list(time = time, status = status, risk_by_4 = 1 - summary(fit, times = 4)$surv)

raw <- c(0.04, 0.001, 0.03, 0.5, 0.012)
jsonlite::write_json(
  list(
    r_version = R.version.string, binary = binary, counts = counts, forecasts = forecasts,
    survival = survival, holm = list(raw = raw, adjusted = p.adjust(raw, "holm"))
  ),
  "tests/reference/inference_values.json",
  auto_unbox = TRUE, digits = 12
)
