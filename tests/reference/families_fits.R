# Rscript tests/reference/families_fits.R > tests/reference/families_fits.json
# Each case is a study's keys, its one model, and R's predictions for `new` after a fit to `data`.
suppressMessages({
  library(survival); library(glmnet); library(nnet); library(MASS); library(statmod)
  library(lme4); library(jsonlite)
})
set.seed(6)
n <- 132
all <- data.frame(x = round(rnorm(n), 2), z = round(runif(n, 20, 80)), f = sample(c("a", "b", "c"), n, TRUE),
                  s = sample(c("north", "south"), n, TRUE), w = sample(1:6, n, TRUE) / 2,
                  e = round(runif(n, 0.5, 2), 1), g = c(sample(1:10, 120, TRUE), 5:16))
all <- within(all, {
  eta <- 0.7 * x + (z - 50) / 40 + (f == "b") / 2
  untied <- round(rexp(n, exp(eta)), 5)
  time <- ceiling(5 * untied)
  status <- rbinom(n, 1, 0.75)
  class <- as.character(cut(eta + rlogis(n), c(-Inf, -1, 0.3, 1.5, Inf), c("k", "l", "m", "n")))
  count <- rnegbin(n, e * exp(1 + eta), 2)
  cost <- round(rpois(n, e * exp(eta)) * rgamma(n, 4, 4), 2)
  flat <- round(eta + rnorm(n), 2)
  flat <- round(flat - 0.8 * ave(flat - eta, g), 2)  # groups more alike than chance
  y <- round(eta + rnorm(16)[g] + rnorm(16, sd = 0.7)[g] * x + rnorm(n, sd = 0.6), 2)
  rm(eta)
})
data <- all[1:120, ]
new <- all[121:n, ]
stopifnot(!anyDuplicated(data$untied))
cases <- list()
add <- function(name, formula, keys, model, predicted, coefficients = NULL, tolerance = 1e-7)
  cases[[name]] <<- list(study = c(formula = formula, keys), model = model, tolerance = tolerance,
                         predicted = unname(predicted), coefficients = I(unname(c(numeric(), coefficients))))
glm_model <- list(type = "glm")

risk <- function(fit, time) sapply(seq_len(nrow(new)), function(i)
  1 - summary(survfit(fit, newdata = new[i, ]), times = time, extend = TRUE)$surv)
for (right in c("x + z + f", "x + f + strata(s)", "x + strata(s, f)", "x + offset(log(e))", "0 + f + x",
                "x + s + I(2 * x) + z + strata(s)")) {
  formula <- paste("Surv(time, status) ~", right)
  fit <- coxph(as.formula(formula), data, weights = w, model = TRUE, robust = FALSE, eps = 1e-11)
  add(paste("cox", right), formula, list(risk_time = 3, weights = "w"), glm_model, risk(fit, 3),
      if (right != "0 + f + x") na.omit(coef(fit)))
}
null <- survfit(coxph(Surv(time, status) ~ 1, data))
add("cox null", "Surv(time, status) ~ 1", list(risk_time = 3), glm_model,
    rep(1 - summary(null, times = 3)$surv, nrow(new)))

columns <- function(rows) model.matrix(~ x + z + f, all)[rownames(rows), -1]
penalized <- function(alpha) list(type = "elastic_net", l1_ratio = alpha, penalty = 0.04)
for (alpha in c(0, 0.5, 1)) {
  path <- function(y, family, ...)
    glmnet(columns(data), y, family, weights = data$w, alpha = alpha, lambda = 0.04, thresh = 1e-20, ...)
  beta <- as.numeric(coef(path(Surv(data$untied, data$status), "cox")))
  fixed <- coxph(Surv(untied, status) ~ x + z + f, data, weights = w, init = beta, iter.max = 0, robust = FALSE)
  add(paste("cox glmnet", alpha), "Surv(untied, status) ~ x + z + f", list(risk_time = 0.5, weights = "w"),
      penalized(alpha), risk(fixed, 0.5), beta, 1e-6)
  add(paste("multinomial glmnet", alpha), "class ~ x + z + f", list(weights = "w"), penalized(alpha),
      predict(path(data$class, "multinomial"), columns(new), type = "response")[, , 1], tolerance = 1e-6)
}

for (right in c("x + z + f", "0 + x", "1")) {
  formula <- paste("class ~", right)
  fit <- multinom(as.formula(formula), data, weights = w, trace = FALSE, reltol = 1e-16, maxit = 5000)
  add(paste("multinom", right), formula, list(weights = "w"), glm_model, predict(fit, new, "probs"),
      t(coef(fit)), 1e-5)
}
for (right in c("x + I(z / 10) + f", "x + offset(log(e))")) {
  fit <- suppressWarnings(polr(as.formula(paste("factor(class) ~", right)), data, weights = w,
                               control = list(reltol = 1e-16, maxit = 5000)))
  # predict.polr forgets an offset.
  eta <- model.matrix(delete.response(fit$terms), new)[, -1, drop = FALSE] %*% coef(fit) +
    if (grepl("offset", right)) log(new$e) else 0
  add(paste("polr", right), paste("class ~", right), list(levels = fit$lev, weights = "w"), glm_model,
      t(diff(rbind(0, plogis(outer(fit$zeta, drop(eta), "-")), 1))), c(coef(fit), fit$zeta), 1e-5)
}

tight <- glm.control(epsilon = 1e-12, maxit = 200)
counts <- list(family = "negative_binomial", weights = "w", exposure = "e")
for (right in c("x + z + f", "0 + f + x", "1")) {
  fit <- glm.nb(as.formula(paste("count ~ offset(log(e)) +", right)), data, weights = w, control = tight)
  add(paste("glm.nb", right), paste("count ~", right), counts, glm_model, predict(fit, new, "response"),
      c(coef(fit), 1 / fit$theta), 1e-6)
}
glmnet.control(epsnr = 1e-15, mxitnr = 1000)
path <- glmnet(columns(data), data$count, negative.binomial(fit$theta), weights = data$w,
               offset = log(data$e), alpha = 0.5, lambda = 0.04, thresh = 1e-20)
add("negative binomial glmnet", "count ~ x + z + f", counts, penalized(0.5),
    exp(drop(predict(path, columns(new), newoffset = log(new$e)))), tolerance = 1e-5)
for (power in c(1.2, 1.8)) {
  fit <- glm(cost ~ x + z + f + offset(log(e)), tweedie(power, 0), data, weights = w, control = list(epsilon = 1e-16, maxit = 200))
  add(paste("tweedie", power), "cost ~ x + z + f", list(family = "tweedie", power = power, weights = "w", exposure = "e"),
      glm_model, predict(fit, new, "response"), coef(fit), 1e-6)
}

exact <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-12))
for (formula in c("y ~ x + f + (1 | g)", "y ~ x + z + (x | g)", "y ~ x + (1 | g) + (0 + x | g)",
                  "y ~ 0 + x + offset(e) + (0 + x | g)", "y ~ (I(x + 3) | g)", "flat ~ x + z + f + (1 | g)")) {
  fit <- suppressMessages(lmer(as.formula(formula), data, weights = w / mean(w), control = exact))
  add(paste("lmer", formula), formula, list(weights = "w"), list(type = "mixed"),
      predict(fit, new, allow.new.levels = TRUE), c(fixef(fit), as.data.frame(VarCorr(fit))$sdcor), 1e-5)
}

# Measures: training rows give the censoring weights, and `new` is too small to score.
train <- data[1:60, ]
test <- data[61:120, ]
test$p <- round(plogis(test$x), 1)
# Moving events a little earlier puts them before the censorings that they tie with.
censoring <- survfit(Surv(time - status / 10, 1 - status) ~ 1, train, weights = w)
followed <- stepfun(censoring$time, c(1, censoring$surv), right = TRUE)
event <- test$status == 1 & test$time <= 3
weight <- (event | test$time >= 3) / followed(pmin(test$time, 3))
gap <- outer(test$p, test$p, "-")
measures <- list(
  predicted = test$p, censoring_weight = weight,
  brier = weighted.mean(weight * (event - test$p)^2, test$w),
  auc = weighted.mean((gap > 0) + (gap == 0) / 2, outer(test$w * weight * event, test$w * weight * !event)),
  concordance = concordance(Surv(time, status) ~ p, test, weights = w, reverse = TRUE)$concordance)
cat(toJSON(list(r = R.version.string, data = data, new = new, cases = cases, measures = measures),
           dataframe = "columns", digits = I(10), auto_unbox = TRUE), "\n", sep = "")
