# Writes effects.json: mixed models by lme4 and additive models by mgcv, on simulated rows.
# Run from this folder: Rscript effects.R
suppressMessages({library(lme4); library(mgcv); library(jsonlite)})
set.seed(20)

simulate <- function(n, schools, spread) {
  d <- data.frame(x = round(rnorm(n, 0, spread), 2), z = round(rexp(n), 2), w = round(runif(n, 0.5, 2), 1),
                  f = factor(sample(c("a", "b"), n, TRUE)), class = factor(sample(c("p", "q", "r"), n, TRUE)),
                  school = factor(sample(letters[schools], n, TRUE)), rater = factor(sample(LETTERS[1:6], n, TRUE)))
  effect <- function(g, sd) rnorm(nlevels(g), 0, sd)[g]
  eta <- with(d, sin(2 * x) * ifelse(f == "a", 1, 0.3) + 0.3 * z + effect(school, 0.7) + effect(rater, 0.6) +
                 effect(school:class, 0.5) + x * effect(school, 0.5) - 0.4)
  transform(d, y = round(eta + rnorm(n, 0, 0.5), 2), ill = rbinom(n, 1, plogis(eta)),
            hits = rbinom(n, 6, plogis(eta)), count = rpois(n, w * exp(eta)))
}
data <- simulate(240, 1:10, 1)
new <- simulate(12, 8:13, 2.5)  # some new schools, and some x beyond the training range

cases <- list()
add <- function(type, formula, family, study, predicted, coefficients) {
  cases[[paste(c(type, formula, unlist(study)), collapse = " ")]] <<- list(
    type = type, study = c(list(formula = formula, family = family), study),
    predicted = as.vector(predicted), coefficients = unname(coefficients))
}
weighted <- list(weights = "w")
with_weights <- function(study) transform(data, weight = if (length(study)) w / mean(w) else 1)

mixed <- function(formula, family = "gaussian", study = list()) {
  d <- with_weights(study)
  fit <- if (family == "gaussian")
    lmer(as.formula(formula), d, weights = weight,
         control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-12)))
  else suppressWarnings(glmer(as.formula(formula), d, get(family), weights = weight,
                              control = glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-10))))
  # lme4 puts the groupings in its own order, so the spreads are compared sorted.
  add("mixed", formula, family, study, predict(fit, new, type = "response", allow.new.levels = TRUE),
      c(fixef(fit), sort(as.data.frame(VarCorr(fit))$sdcor)))
}
mixed("y ~ x + (1 | school) + (1 | rater)")
mixed("y ~ x + f + (1 | school/class)", study = weighted)
mixed("y ~ x + (x || school)")
mixed("y ~ z + (x | school) + (1 | school:class) + (1 | rater)")
mixed("ill ~ x + z + (1 | school)", "binomial")
mixed("ill ~ x + (1 | rater) + (1 | school)", "binomial")
mixed("cbind(hits, 6 - hits) ~ x + f + (x | school) + (1 | school:class)", "binomial", weighted)
mixed("count ~ x + offset(log(w)) + (x || school) + (1 | rater)", "poisson")
mixed("count ~ z + (1 | school/class)", "poisson", weighted)

additive <- function(formula, family = "gaussian", study = list()) {
  theirs <- gsub("\\bs\\((\\w+)", 's(\\1, bs = "cr"', formula)
  theirs <- gsub("\\(1 \\| (\\w+)\\)", 's(\\1, bs = "re")', theirs)
  fit <- gam(as.formula(theirs), get(family), with_weights(study), weights = weight, method = "REML",
             control = list(epsilon = 1e-12, newton = list(conv.tol = 1e-9)))
  curves <- Filter(function(s) !inherits(s, "random.effect"), fit$smooth)
  freedoms <- sapply(curves, function(s) sum(fit$edf[s$first.para:s$last.para]))
  add("gam", formula, family, study, predict(fit, new, type = "response"), c(coef(fit)[1:fit$nsdf], freedoms))
}
additive("y ~ s(x) + s(z, k = 5) + f")
additive("y ~ f + s(x, by = f, k = 8)", study = weighted)
additive("y ~ s(x, by = f)")
additive("y ~ class + s(x) + s(x, by = ordered(class), k = 5)")
additive("y ~ s(z, k = 4, fx = TRUE) + s(x, by = w)")
additive("ill ~ s(x) + z", "binomial")
additive("cbind(hits, 6 - hits) ~ f + s(x, by = f)", "binomial", weighted)
additive("count ~ s(x) + s(z) + offset(log(w))", "poisson")
additive("count ~ s(x) + (1 | rater)", "poisson")

versions <- sapply(c("lme4", "mgcv"), function(name) format(packageVersion(name)), simplify = FALSE)
write_json(list(versions = versions, data = data, new = new, cases = cases), "effects.json",
           dataframe = "columns", digits = I(10), auto_unbox = TRUE)
