# Every distinct formula that the help pages' examples give to a fitting function, and R's model
# matrix for it. Run in this folder: Rscript formula_corpus.R
#
# A formula is left out if it needs an object that no table could hold, such as a matrix. The
# examples run with the fitters replaced, only to learn each column's type and range. The values
# are made up from those by `made_up`, which tests/formula/corpus.py repeats.
suppressMessages({library(splines); library(survival); library(rms); library(lme4); library(mgcv)})
fitters <- c("lm", "glm", "aov", "model.matrix", "coxph", "survreg", "cph", "lrm", "ols", "psm",
             "orm", "Glm", "Rq", "bj", "lmer", "glmer", "glmer.nb", "gam", "bam")
# Most of mgcv's other pages each show one special basis or family.
mgcv_pages <- c("gam", "bam", "predict.gam", "summary.gam", "anova.gam", "gam.selection")
n <- 120
cases <- list()

describe <- function(x) {
  if (!is.atomic(x) || !is.null(dim(x)) || all(is.na(x))) stop("not a column")
  if (is.factor(x) || is.character(x)) return(list(values = I(head(levels(factor(x)), 6))))
  x <- sort(unique(if (is.logical(x)) as.vector(x) else as.numeric(x)))
  if (length(x) <= 6) list(values = I(if (is.logical(x)) x else signif(x, 4)))
  else list(range = signif(range(x), 4), whole = all(x %% 1 == 0))
}

made_up <- function(column, j) {
  u <- ((1:n)^2 * (7 * j + 3) + (1:n) * 31 * j) %% 1009 / 1009
  x <- if (is.null(column$range)) as.vector(column$values)[floor(u * length(column$values)) + 1]
       else column$range[1] + diff(column$range) * u
  if (isTRUE(column$whole)) x <- floor(x)
  if (isTRUE(column$gaps)) x[1:n %% 7 == 0] <- NA
  if (is.character(x)) factor(x, column$values) else x
}

note <- function(formula, data, env, source) {
  find <- function(name) eval(as.name(name), data, env)
  names <- union(setdiff(all.vars(formula), "."), if ("." %in% all.vars(formula)) names(data))
  values <- sapply(names, find, simplify = FALSE)
  settings <- Filter(function(x) is.atomic(x) && length(x) == 1, values)  # as in k = k
  formula <- do.call(substitute, list(as.call(as.list(formula)), settings))
  text <- paste(trimws(deparse(formula, 500)), collapse = " ")
  values <- lapply(values[setdiff(names, names(settings))],
                   function(x) if (inherits(x, "Surv")) x[, 1] else x)  # a response made earlier
  if (is.null(cases[[text]]) && length(values))
    cases[[text]] <<- list(source = source, formula = text, columns = lapply(values, describe))
}

pdf(NULL)
home <- setwd(tempdir())
for (package in c("stats", "survival", "rms", "lme4", "mgcv")) {
  pages <- tools::Rd_db(package)
  for (page in sub(".Rd$", "", names(pages))) {
    if (package == "mgcv" && !page %in% mgcv_pages) next
    tools::Rd2ex(pages[[paste0(page, ".Rd")]], file <- tempfile())
    code <- if (file.exists(file)) parse(file)
    fits <- which(vapply(code, function(e) any(all.names(e) %in% fitters), NA))
    env <- new.env()
    for (name in fitters) env[[name]] <- function(...) {
      here <- parent.frame()
      given <- lapply(as.list(sys.call())[-1], function(e) try(eval(e, here), silent = TRUE))
      formula <- Find(function(x) inherits(x, "formula"), given)
      if (!is.null(formula))
        try(note(formula, Find(is.data.frame, given), here, paste0(package, "::", page)), TRUE)
    }
    set.seed(1)
    for (e in head(code, max(fits, 0))) if (!any(all.names(e) %in% c("repeat", "while", "options")))
      capture.output(suppressMessages(suppressWarnings(try({eval(e, env); invisible()}, TRUE))))
  }
}

# Functions that the help pages describe, and that their examples never put in a formula.
columns <- list(
  y = list(range = c(1, 9)), x = list(range = c(18, 90)), z = list(range = c(-2, 3)),
  w = list(range = c(0.5, 4)), gappy = list(range = c(1, 5), gaps = TRUE),
  k = list(values = I(c(1, 2, 4, 8))), status = list(values = I(0:2)),
  g = list(values = I(c("a", "b", "c", "d"))), h = list(values = I(c("lo", "hi"))))
for (line in strsplit(r"(base::NA y ~ is.na(gappy) + ifelse(is.na(gappy), 0, gappy)
base::NA y ~ ifelse(!is.na(gappy), log(gappy), 0) * h
base::NA y ~ ifelse(is.na(gappy), median(gappy, na.rm = TRUE), gappy)
base::factor y ~ addNA(cut(gappy, c(0, 2, 4, 6))) + droplevels(g)
base::Logic y ~ xor(x > 40 & z > 0, w < 2) + complete.cases(gappy)
base::Special y ~ lgamma(w) + logb(x, 3) + sinh(z) + cosh(z)
stats::Normal y ~ pnorm(z) + qnorm(w/5)
stats::C y ~ C(g, contr.treatment(4, base = 3)) + C(factor(k), contr.sum(4))
dplyr::between y ~ dplyr::between(x - 10, 30, 50) + dplyr::coalesce(log(gappy), 0)
base::cut y ~ cut(x, quantile(x), include.lowest = TRUE)
base::cut y ~ cut(x, breaks = quantile(x, probs = seq(0, 1, 0.2)), include.lowest = TRUE)
base::cut y ~ cut(x, c(-Inf, quantile(x, 1:2/3), Inf), labels = c("young", "middle", "old"))
base::cut y ~ cut(x, c(0, median(x), 100), right = FALSE) * h
base::interaction y ~ interaction(g, h)
base::interaction y ~ x:interaction(h, k, sep = "_", drop = TRUE, lex.order = TRUE)
base::factor y ~ ordered(k) + x
base::factor y ~ ordered(g, levels = c("d", "b", "a", "c")) * x
base::factor y ~ factor(g, ordered = TRUE) + as.ordered(h) - 1
base::Round y ~ round(z, 1) + round(x, digits = -1) + round(k/20 + 0.1, 1)
base::mean y ~ I(x - mean(x)) + I((x - mean(x))^2)
base::Extremes y ~ I((x - min(x))/(max(x) - min(x)))
base::Trig y ~ tanh(z) + atan(z) + asinh(z) + asin(sqrt(w/4))
base::character y ~ as.character(k) + as.logical(status) + as.double(k > 2)
stats::sd y ~ I((log(x) - mean(log(x)))/sd(log(x))) + I(z/var(z))
stats::median y ~ I(x > median(x)) + I(z/IQR(z))
stats::quantile y ~ pmin(x, quantile(x, 0.9))
stats::Logistic y ~ plogis(z) + qlogis(w/5)
stats::C y ~ C(g, sum) * x
stats::C y ~ C(g, helmert) + C(h, contr.sum)
stats::C y ~ C(g, poly, 2) + C(factor(k), "contr.SAS")
stats::C y ~ 0 + C(g, contr.helmert):x
stats::poly y ~ poly(x, z, degree = 2)
stats::poly y ~ polym(x, z, w, degree = 3) + h
stats::poly y ~ stats::poly(x, z, degree = 2, raw = TRUE)
splines::ns y ~ splines::ns(x, knots = quantile(x, c(0.25, 0.5, 0.75)))
splines::ns y ~ ns(x, df = 3, Boundary.knots = quantile(x, c(0.1, 0.9)))
splines::bs y ~ splines:::bs(x, knots = median(x), degree = 2, Boundary.knots = range(x))
survival::Surv survival::Surv(time = y, event = status == 2) ~ x
survival::Surv Surv(y, event = status > 0, type = "right") ~ x:strata(h) + z
survival::Surv Surv(time = y, time2 = status == 1) ~ g * strata(h)
rms::rms.trans y ~ rcs(x, quantile(x, c(0.1, 0.5, 0.9))) + catg(k) + asis(z)
rms::rms.trans y ~ rcs(x, 4) + rcs(z, 5) + rcs(x, 4) %ia% rcs(z, 5)
rms::rms.trans y ~ lsp(x, c(40, 60)) + z + g + lsp(x, c(40, 60)) %ia% z + g %ia% z)", "\n")[[1]]) {
  text <- sub("^\\S+ ", "", line)
  cases[[text]] <- list(source = sub(" .*", "", line), formula = text, written = TRUE,
                        columns = columns[intersect(all.vars(str2lang(text)), names(columns))])
}

digest <- function(x) I(unname(drop(sqrt(1:n) %*% as.matrix(x))))
expected <- function(case) {
  data <- as.data.frame(Map(made_up, case$columns, seq_along(case$columns)), optional = TRUE)
  formula <- as.formula(case$formula)
  if ("Error" %in% all.names(formula)) {  # aov's strata, as lme4's random intercepts
    parts <- attr(terms(formula, "Error"), "term.labels")
    error <- startsWith(parts, "Error(")
    strata <- labels(terms(as.formula(call("~", str2lang(parts[error])[[2]]))))
    formula <- reformulate(c(parts[!error], sprintf("(1 | %s)", strata)), formula[[2]])
  }
  right <- formula(delete.response(terms(formula, data = data)))
  called <- all.names(right)
  found <- list()
  if (length(formula) == 3) {
    y <- eval(formula[[2]], data)
    if (!is.factor(y)) found$response <- digest(if (inherits(y, "Surv")) y[, 1] else y)
  }
  if (any(c("|", "||") %in% called)) {
    random <- suppressMessages(mkReTrms(findbars(right), model.frame(subbars(right), data)))
    found$random <- unname(Map(function(groups, block) list(groups = nlevels(groups),
        values = digest(t(rowsum(as.matrix(block), rep_len(seq_len(nrow(block) / nlevels(groups)), nrow(block)))))),
      random$flist[attr(random$flist, "assign")], random$Ztlist))
    right <- nobars(right)
  }
  if (any(c("s", "te", "ti") %in% called)) {
    parts <- interpret.gam(right)
    found$smooths <- I(vapply(parts$smooth.spec, function(one) one$label, ""))
    right <- parts$pf
  }
  data$.y <- Surv(1:n, rep_len(0:1, n))
  cox <- as.formula(call("~", quote(.y), right[[2]]))
  if (any(c("strat", "scored", "%ia%", "catg", "pol", "lsp", "rcs", "asis") %in% called)) {
    x <- cph(cox, data, x = TRUE, iter.max = 1, eps = 1e9)$x
  } else {
    x <- if ("strata" %in% called) coxph(cox, data, x = TRUE, iter.max = 0)$x
         else model.matrix(right, data)
    x <- x[, colnames(x) != "(Intercept)", drop = FALSE]
    if (!"strata" %in% called) found$names <- I(as.character(colnames(x)))
  }
  stopifnot(nrow(x) == n)
  c(found, list(values = digest(x)))
}

lines <- vapply(cases, function(case) {
  found <- tryCatch(suppressWarnings(expected(case)), error = function(e) list(error = conditionMessage(e)))
  jsonlite::toJSON(c(case, found), auto_unbox = TRUE, digits = I(12))
}, "")
writeLines(lines, file.path(home, "formula_corpus_r.jsonl"))
