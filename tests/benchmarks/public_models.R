# For public_models.py: fits by lme4 and mgcv to data that come with lme4 and MASS.
suppressMessages({library(lme4); library(mgcv); library(MASS); library(jsonlite)})

fitted_by_r <- function(name, formula, family = "gaussian", data = get(name)) {
  if (grepl("\\bs\\(", formula)) {
    theirs <- gsub("\\bs\\((\\w+)", 's(\\1, bs = "cr"', formula)
    theirs <- gsub("\\(1 \\| (\\w+)\\)", 's(\\1, bs = "re")', theirs)
    fit <- gam(as.formula(theirs), get(family), data, method = "REML")
    curves <- Filter(function(s) !inherits(s, "random.effect"), fit$smooth)
    summary <- sapply(curves, function(s) sum(fit$edf[s$first.para:s$last.para]))
  } else {
    control <- glmerControl("bobyqa", calc.derivs = FALSE, tolPwrss = 1e-11)
    fit <- if (family == "gaussian") lmer(as.formula(formula), data)
    else glmer(as.formula(formula), data, get(family), control = control)
    summary <- as.data.frame(VarCorr(fit))$sdcor
  }
  list(name = name, formula = formula, family = family, data = data[all.vars(as.formula(formula))],
       fitted = as.vector(fitted(fit)), summary = I(summary))
}

cat(toJSON(dataframe = "columns", digits = NA, auto_unbox = TRUE, list(
  fitted_by_r("sleepstudy", "Reaction ~ Days + (Days || Subject)"),
  fitted_by_r("Penicillin", "diameter ~ (1 | plate) + (1 | sample)"),
  fitted_by_r("Pastes", "strength ~ (1 | batch/cask)"),
  fitted_by_r("cbpp", "cbind(incidence, size - incidence) ~ period + (1 | herd)", "binomial"),
  fitted_by_r("VerbAgg", "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)", "binomial",
              transform(VerbAgg, r2 = as.integer(r2 == "Y"))),
  fitted_by_r("grouseticks", "TICKS ~ YEAR + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)", "poisson"),
  fitted_by_r("epil", "y ~ lbase * trt + lage + V4 + (V4 | subject)", "poisson"),
  fitted_by_r("mcycle", "accel ~ s(times, k = 20)"),
  fitted_by_r("Pima.te", "type ~ s(glu) + s(bmi) + s(age) + s(ped)", "binomial",
              transform(Pima.te, type = as.integer(type == "Yes"))),
  fitted_by_r("grouseticks", "TICKS ~ YEAR + s(HEIGHT, by = YEAR)", "poisson"),
  fitted_by_r("Sitka89", "size ~ treat + s(Time, k = 6, by = treat) + (1 | tree)",
              data = transform(Sitka89, tree = factor(tree))))))
