# Writes ratios.json: Rscript tests/reference/ratios.R
library(survival)
set.seed(1)
n <- 240
d <- data.frame(x = round(rnorm(n, 50, 10), 1), z = round(rnorm(n), 2),
                g = sample(c("a", "b", "c"), n, TRUE), site = rep(1:12, each = 20),
                e = round(runif(n, 0.5, 2), 2), w = sample(1:3, n, TRUE))
eta <- 0.04 * (d$x - 50) + 0.5 * (d$g == "b") + 0.3 * d$z
d$case <- rbinom(n, 1, plogis(eta))
d$count <- rnbinom(n, 3, mu = d$e * exp(eta))
d$time <- ceiling(rexp(n, exp(eta)) * 8)
d$status <- rbinom(n, 1, 0.8)
d$grade <- as.integer(cut(eta + rlogis(n), c(-Inf, -0.5, 1, Inf)))

limits <- function(b, v, df = Inf) {
  keep <- grep("(x|gb|gc)$", names(b))
  margin <- qt(0.975, df) * sqrt(diag(v))[keep]
  unname(exp(cbind(b[keep], b[keep] - margin, b[keep] + margin)))
}
sandwich <- function(fit, units = seq_len(n)) {
  scores <- model.matrix(fit) * residuals(fit, "working") * weights(fit, "working")
  bread <- summary(fit)$cov.unscaled
  bread %*% crossprod(rowsum(scores, units)) %*% bread
}
tight <- glm.control(1e-13, 100)
logistic <- glm(case ~ x + g, binomial, d, control = tight)
rate <- glm(count ~ x + g + offset(log(e)), poisson, d, control = tight)
cox <- coxph(Surv(time, status) ~ x + g, d)
centres <- coxph(Surv(time, status) ~ x + g + strata(z > 0), d, weights = w, cluster = site)
ordinal <- MASS::polr(factor(grade) ~ x + g, d, Hess = TRUE, control = list(reltol = 1e-14, ndeps = rep(1e-5, 5)))
classes <- nnet::multinom(factor(grade) ~ x + g, d, trace = FALSE, reltol = 1e-14, Hess = TRUE)
found <- list(
  logistic = limits(coef(logistic), vcov(logistic)),
  clustered = limits(coef(logistic), sandwich(logistic, d$site) * 12 / 11, 11),
  rate = limits(coef(rate), sandwich(rate)),
  cox = limits(coef(cox), vcov(cox)),
  centres = limits(coef(centres), vcov(centres) * 12 / 11, 11),
  ordinal = limits(coef(ordinal), vcov(ordinal)),
  classes = limits(setNames(c(t(coef(classes))), rownames(vcov(classes))), vcov(classes))
)
writeLines(jsonlite::toJSON(list(r = R.version.string, data = as.list(d), ratios = found), digits = 10),
           "tests/reference/ratios.json")
