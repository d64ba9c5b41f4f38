# Rscript tests/reference/glmnet.R > tests/reference/glmnet.json
suppressMessages({library(glmnet); library(jsonlite); library(statmod)})
set.seed(1)
n <- 50
x <- round(matrix(rnorm(n * 5), n) %*% chol(0.7^abs(outer(1:5, 1:5, "-"))) %*% diag(c(1, 10, 0.5, 3, 1)) + 2, 2)
weights <- sample(1:4, n, TRUE)
offset <- round(rnorm(n, sd = 0.3), 2)
eta <- drop(scale(x) %*% c(0.6, 0, -0.5, 0.2, 0)) + offset
responses <- list(
  gaussian = round(eta + rnorm(n), 2),
  binomial = rbinom(n, weights, plogis(eta)) / weights,
  poisson = rpois(n, exp(eta + 1)),
  gamma = round(rgamma(n, 3, 3 / exp(eta + 1)), 2),
  tweedie = round(rpois(n, exp(eta)) * rgamma(n, 5, 5), 2)
)
families <- list(gaussian = gaussian(), binomial = binomial(), poisson = poisson(),
                 gamma = Gamma("log"), tweedie = tweedie(var.power = 1.5, link.power = 0))
glmnet.control(epsnr = 1e-15, mxitnr = 1000)
amounts <- c(0.2, 0.05, 0.01)
cases <- lapply(names(families), function(name) {
  y <- responses[[name]]
  path <- function(alpha, factor = rep(1, 5)) {
    # glmnet rescales penalty factors to average 1. Given a family object, it leaves y unscaled.
    fit <- glmnet(x, y, families[[name]], weights = weights, offset = offset, alpha = alpha,
                  lambda = amounts * mean(factor), penalty.factor = factor, thresh = 1e-20)
    list(l1_ratio = alpha, unpenalized = factor == 0, coefficients = t(as.matrix(coef(fit))))
  }
  # The third column repeats the first two, so glm leaves it out.
  plain <- glm(y ~ cbind(x[, 1:2], x[, 1] - x[, 2], x[, 3:5]), families[[name]],
               weights = weights, offset = offset, control = list(epsilon = 1e-10, maxit = 100))
  tight <- glm(y ~ x, families[[name]], weights = weights, offset = offset,
               control = list(epsilon = 1e-15, maxit = 100))
  list(family = name, y = y, paths = list(path(0), path(0.5), path(1), path(1, c(1, 0, 1, 1, 0))),
       aliased = unname(is.na(coef(plain)))[-1], glm = unname(coef(tight)))
})
cat(toJSON(list(r = R.version.string, glmnet = as.character(packageVersion("glmnet")), x = x,
                weights = weights, offset = offset, amounts = amounts, cases = cases),
           digits = I(10), auto_unbox = TRUE), "\n", sep = "")
