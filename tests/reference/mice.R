# Writes mice.json: Rscript tests/reference/mice.R
library(mice)
library(survival)
set.seed(1)
n <- 600
x <- rnorm(n)
z <- 0.7 * x + 0.7 * rnorm(n)
u <- 0.5 * z + 0.8 * rnorm(n)
flag <- runif(n) < plogis(x)
g <- factor(c("a", "b", "c"))[max.col(cbind(0, 0.8 * x, -0.8 * z) - log(rexp(3 * n)))]
eta <- 0.5 * x + 0.6 * z - 0.4 * u + 0.5 * flag + 0.6 * (g == "b") - 0.4 * (g == "c")
d <- data.frame(x = round(x, 3), z = round(z, 3), u = round(u, 3), flag, g,
                y = round(eta + rnorm(n), 3), case = rbinom(n, 1, plogis(eta)),
                time = round(rexp(n, exp(eta)), 4) + 1e-4, status = rbinom(n, 1, 0.75))
d$z[runif(n) < plogis(-1.2 + x)] <- NA
d$u[runif(n) < 0.2] <- NA
d$flag[runif(n) < plogis(-1.6 - 0.5 * x)] <- NA
d$g[runif(n) < 0.2] <- NA
d$hazard <- nelsonaalen(d, time, status)

pooled <- function(outcome, fit) {
  # Like for like: as 0 and 1, the logical is imputed by matching, and g by multinomial regression.
  imputed <- mice(transform(d[c("x", "z", "u", "flag", "g", outcome)], flag = 1 * flag), m = 200, printFlag = FALSE)
  fits <- lapply(complete(imputed, "all"), function(one) fit(cbind(one, followed = d$time)))
  table <- pool(fits)$pooled
  with(table[table$term != "(Intercept)", ], list(value = estimate, se = sqrt(t), fmi = fmi))
}
estimates <- c(1.2, 0.7, 1.05, 1.4, 0.9)
variances <- c(0.11, 0.09, 0.14, 0.1, 0.12)
rules <- pool.scalar(estimates, variances, n = 40, k = 3)
jsonlite::write_json(list(
  data = as.list(d[names(d) != "hazard"]),
  gaussian = pooled("y", function(one) lm(y ~ x + z + u + flag + g, one)),
  binomial = pooled("case", function(one) glm(case ~ x + z + u + flag + g, binomial, one)),
  cox = pooled(c("status", "hazard"), function(one) coxph(Surv(followed, status) ~ x + z + u + flag + g, one)),
  rules = list(estimates = estimates, variances = variances, se = sqrt(rules$t), df = rules$df, fmi = rules$fmi)
), "tests/reference/mice.json", auto_unbox = TRUE, digits = 10, na = "null")
