# R's model matrices, on 40 training rows and on 4 new ones that reach beyond their range.
# Run in this folder: Rscript formula_matrices.R
suppressMessages({library(splines); library(jsonlite)})
rcs <- rms::rcs
set.seed(1)
n <- 44
train <- 1:40
pick <- function(values) c(sample(rep_len(values, 40)), rep_len(values, 4))
data <- data.frame(
  x = c(round(runif(40, 1, 9), 2), 0.2, 4.4, 9.7, 13),
  z = round(rnorm(n), 2),
  w = round(runif(n, 0.5, 3), 2),
  k = pick(c(2, 10, 4)),
  tied = c(sample(c(rep(0, 16), rep(2, 10), round(runif(14, 0.5, 8), 1))), -1, 0, 2, 11),
  heap = c(sample(c(rep(0, 10), 1:26, rep(30, 4))), -1, 0, 2.5, 35),
  top = c(sample(c(rep(9, 18), round(runif(22, 1, 8), 1))), 0, 3, 8.9, 9),
  spike = c(sample(c(rep(5, 29), 1:4, 6:12)), 0, 3, 5, 14),
  tenths = rep_len(1:10 / 10, n),
  year = 1980 + 1:n,
  g = factor(pick(c("a", "b", "c"))),
  h = factor(pick(c("lo", "hi")), c("lo", "hi")),
  m = factor(pick(c("p", "q", "r"))),
  b = pick(c(TRUE, FALSE)),
  day = as.Date("2020-01-01") + 7 * (1:n),
  `my var` = round(rnorm(n), 2), Sepal.Length = round(runif(n), 2),
  check.names = FALSE)

same <- strsplit(r"(1
x + z
g + b + h
x * g * h
g:h
x:g
x + x:g
g:x + x
g + g:h
h + g:h
g:h + g:m
x:z + x:g
g:h:m + g:h
x:g + x:g:h + z:h
g/x
g/h/x
(g + h)/(x + z)
x + g %in% h
(x + z) %in% (g + h)
(x + z + g)^2
(x + z + w + h)^3 - x:z
(x * z + w + h)^2
(x + z):(g + h)
(x + z) * (w + h) - z - x:h
z:x + x + z
x + z - x + x
x + -z + z
x + x:x + x^2
0 + g + h
x + g - 1
-1 + x:g + h
0 + x + z
0 + b:x + z
0 + g:h
0 + g * h
x - 1 + 1
g - 0
0 + x:z + x:z:g
`my var` * Sepal.Length
I(x^2 + 1) + I(-x^2) + I(2^-z) + I(x^w^0.5) + I(x**3)
I(x - z - w) + I(x/w/2 * z) + I(-(x + z) * 1e5) + I(x * 0.0001)
I(x %% 2) + I(z %/% 0.3) + I(-x %% 3) + I(k %% 4 %in% c(0, 1))
I((x > 5) + (z > 0)) + I(x > 3 & z > 0 | !b) + I(!x > 3)
(x > 5) + (z <= 0):w
I(g == 'a') + I(h != "lo") + I(m %in% c('p', 'r')) + I(k %in% 2:4)
I(k == "10") + I(factor(k) == 4) + I(b == TRUE)
log(x) + log2(x) + log10(x) + log1p(w) + exp(z) + sqrt(x) + abs(z)
log(x, 3) + log(base = 2, w) + sin(2 * pi * x/12) + cos(z) + tan(z)
floor(z) + ceiling(z) + round(x) + trunc(z) + sign(z) + expm1(z) + as.integer(x)
pmin(x, 5) + pmax(x - 4, z, 0)
ifelse(z > 0, log(z), 0) + ifelse(b, "yes", "no") + ifelse(b, x > 3, FALSE)
I(z > 0 & log(z) < 0) + I(z <= 0 | log(z) < 0)
as.numeric(b) + as.numeric(h) + as.numeric(factor(k)) + as.numeric(x > 4)
factor(k) + as.factor(b) + factor(k/10 + 0.1)
factor(k, levels = c(10, 2, 4)) + factor(g, c("c", "b", "a"), c("x", "y", "x"))
relevel(g, ref = "b") * relevel(factor(k), "10")
day + I(day >= "2020-04-01") + as.numeric(day - as.Date("2020-01-01"))
cut(x, c(0, 3, 6, Inf)) + cut(z, breaks = c(-Inf, 0, 1500), right = FALSE)
cut(k, c(2, 4, 10), include.lowest = TRUE) + cut(k, c(2, 4, 10), NULL, TRUE, FALSE)
cut(tenths, c(-Inf, seq(0.2, 0.9, length.out = 3), Inf))
cut(tenths, seq(0.1, 1, length.out = 4), include.lowest = TRUE)
cut(w, seq(0, 3, by = 1), labels = c("low", "mid", "high"))
cut(x, c(0, 4.0001, 4.0002, 20)) + cut(w, c(0, 1.23456, 5), dig.lab = 5)
scale(x) + scale(z, scale = FALSE) + scale(w, center = FALSE) + scale(k, center = 3, scale = 2)
scale(x, center = 2) * g
poly(x, 1) + poly(z, degree = 4) + poly(w)
poly(year, 5)
poly(k, 2) * h
poly(x, 3, raw = TRUE) + poly(z, deg = 2, raw = T):g
poly(x, 2):poly(z, 2)
poly(log(x), 2)
ns(x) + ns(z, 1) + ns(w, df = 2)
ns(x, 3) + ns(z, 4)
ns(x, 7)
ns(x, knots = seq(2, 7.3, length.out = 4))
ns(log(x), 3) * h
ns(x, 3):g
0 + ns(x, 4, intercept = TRUE)
ns(x, knots = c(6, 3)) + ns(year, knots = 2000)
ns(x, 4, Boundary.knots = c(2, 8))
ns(x, knots = 3:5, Bound = c(0, 10))
ns(log(x), knots = log(c(3, 5)))
ns(x, knots = c(0.5, 5))
ns(day, 3)
ns(tied, 3)
ns(tied, 6)
ns(spike, 4)
bs(x) + bs(z, 4)
bs(x, df = 7)
bs(x, 2)
bs(x, degree = 1, knots = c(3, 6)) + bs(z, 4, degree = 2)
bs(x, df = 6, degree = 5)
bs(x, 5, intercept = TRUE) - 1
bs(x, 5, Boundary.knots = c(2, 8))
bs(tied, 5)
bs(tied, 8)
bs(top, 6)
bs(top, 8, degree = 2)
bs(spike, 5))", "\n")[[1]]

# Our formula, then R's with the same columns. R's own would learn again from the new rows.
centre <- mean(data$x[train])
spread <- sd(data$x[train])
knots <- function(x, count) Hmisc::rcspline.eval(x[train], nk = count, knots.only = TRUE)
thirds <- c(-Inf, seq(min(data$x[train]), max(data$x[train]), length.out = 4)[2:3], Inf)
equivalent <- c(
  "poly(scale(x), 2)" = "poly(I((x - centre)/spread), 2)",
  "ns(scale(x), 3)" = "ns(I((x - centre)/spread), 3)",
  "I(scale(x)^2)" = "I(((x - centre)/spread)^2)",
  "scale(k, 3, 2)" = "I((k - 3)/2)",
  "bs(z, 4, NULL, 2)" = "bs(z, df = 4, degree = 2)",
  "splines::ns(x, 2):h" = "ns(x, 2):h",
  "cut(x, 3)" = "cut(x, thirds)",
  "rcs(x, c(2, 4, 7))" = "rcs(x, c(2, 4, 7))",
  "center(x) + standardize(x)" = "I(x - centre) + I((x - centre)/spread/sqrt(39/40))",
  "C(k) + C(g, Treatment(reference='c'))" = "factor(k) + relevel(g, 'c')",
  "C(k, levels=[4, 2, 10])" = "factor(k, c(4, 2, 10))",
  "np.log(x) + Q('my var') + np.where(b, x, np.pi)" = "log(x) + `my var` + ifelse(b, x, pi)",
  "(x + z + h)**2" = "(x + z + h)^2")
for (column in c("x", "heap", "tied", "spike")) for (count in c(3, 4, 7)) {
  found <- tryCatch(suppressWarnings(knots(data[[column]], count)), error = function(e) NULL)
  if (length(found))
    equivalent[sprintf("rms::rcs(%s, %d)", column, count)] <- sprintf("rcs(%s, c(%s))", column, toString(found))
}
equivalent["rcs(x)"] <- sprintf("rcs(x, c(%s))", toString(knots(data$x, 5)))

case <- function(ours, theirs) suppressWarnings({
  frame <- model.frame(as.formula(paste("~", theirs)), data[train, ], drop.unused.levels = TRUE)
  design <- terms(frame)
  fitted <- model.matrix(design, frame)
  new <- model.matrix(design, model.frame(design, data[-train, ], xlev = .getXlevels(design, frame)))
  kept <- attr(fitted, "assign") > 0
  stopifnot(nrow(fitted) == 40, nrow(new) == 4, all(is.finite(new)))
  # One sum with irrational weights stands for the 40 training values of a column.
  values <- unname(rbind(sqrt(train) %*% fitted, new)[, kept, drop = FALSE])
  c(list(formula = ours, intercept = !all(kept), term_of_column = I(attr(fitted, "assign")[kept] - 1), values = values),
    if (ours == theirs) list(labels = I(attr(design, "term.labels")), names = I(colnames(fitted)[kept])))
})
cases <- unname(Map(case, c(same, names(equivalent)), c(same, equivalent)))
columns <- lapply(data, function(x) list(kind = class(x), levels = I(as.character(levels(x))), values = as.numeric(x) - is.factor(x)))
json <- function(x) toJSON(x, auto_unbox = TRUE, digits = I(12))
writeLines(c(sprintf('{"version": %s, "columns": %s, "cases": [', json(R.version.string), json(columns)),
             paste(sapply(cases, json), collapse = ",\n"), "]}"), "formula_matrices.json")
cat(length(cases), "cases\n")
