# Rscript tests/reference/large_factor.R > tests/reference/large_factor.json
suppressMessages({library(MASS); library(jsonlite)})
set.seed(1)
site <- sample(rep(1:110, 6))
x <- round(rnorm(length(site)), 2)
# Sites are nested in regions and fix `size`, so glm leaves out two sites and that column.
data <- data.frame(x, site, region = c("north", "east", "south")[site %% 7 %% 3 + 1], size = site %% 5)
eta <- 0.5 * x + rnorm(110, sd = 0.3)[site]
data$trials <- 10
data$events <- rbinom(length(x), 10, plogis(eta))
data$count <- rnbinom(length(x), 4, mu = exp(eta + 2))
right <- ~ x + region + relevel(factor(site), "7") + size
control <- list(epsilon = 1e-10, maxit = 100, trace = FALSE)
fits <- list(
  binomial = glm(update(right, cbind(events, trials - events) ~ .), binomial, data, control = control),
  poisson = glm(update(right, count ~ .), poisson, data, control = control),
  negative_binomial = glm.nb(update(right, count ~ .), data, control = control)
)
estimated <- function(fit) {
  beta <- na.omit(coef(fit))
  as.list(setNames(beta, sub("region(.*)", "region: \\1 (vs east)", sub("relevel.*[)](.+)", "site: \\1 (vs 7)", names(beta)))))
}
cat(toJSON(list(version = R.version.string, data = data, coefficients = lapply(fits, estimated)),
           dataframe = "columns", digits = 10, auto_unbox = TRUE))
