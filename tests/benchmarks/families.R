# The R peer of families.py: survival's and glmnet's fitting routines in the same two loops.
suppressMessages({library(survival); library(glmnet); library(jsonlite)})
job <- fromJSON(file("stdin"), simplifyDataFrame = FALSE, simplifyMatrix = FALSE)
x <- do.call(cbind, job$x)
time <- job$response$time
status <- job$response$status
y <- if (job$family == "cox") Surv(time, status) else factor(job$response$y)
penalties <- unlist(job$penalties)

# Each function gives the test rows' losses for the `wanted` candidates, a column for each.
log_losses <- function(train, test, wanted) {
  path <- glmnet(x[train, ], y[train], "multinomial", alpha = job$alpha, lambda = penalties[1:max(wanted)])
  p <- predict(path, x[test, ], type = "response")[, , pmin(wanted, length(path$lambda)), drop = FALSE]
  -log(apply(p, 3, `[`, cbind(seq_along(test), y[test])))
}

cox_coefficients <- function(train, wanted) {
  if (length(penalties)) {
    path <- glmnet(x[train, ], y[train], "cox", lambda = penalties[1:max(wanted)])
    return(as.matrix(coef(path))[, pmin(wanted, length(path$lambda)), drop = FALSE])
  }
  sapply(job$sizes[wanted], function(size) {
    used <- c(1:size, grep("^f", colnames(x)))
    fit <- coxph.fit(x[train, used], y[train], NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, FALSE)
    replace(numeric(ncol(x)), used, fit$coefficients)
  })
}

brier_losses <- function(train, test, wanted) {
  beta <- cox_coefficients(train, wanted)
  train <- train[order(time[train], decreasing = TRUE)]
  at_risk <- apply(exp(x[train, ] %*% beta), 2, cumsum)
  hazard <- colSums(1 / at_risk[status[train] == 1 & time[train] <= job$risk_time, , drop = FALSE])
  risk <- 1 - exp(-exp(x[test, ] %*% beta) * rep(hazard, each = length(test)))
  followed <- c(1, cumprod(rev(1 - (1 - status[train]) / seq_along(train))))
  followed <- followed[1 + findInterval(pmin(time[test], job$risk_time), rev(time[train]))]
  event <- status[test] == 1 & time[test] <= job$risk_time
  (event | time[test] >= job$risk_time) / followed * (event - risk)^2
}

losses <- if (job$family == "cox") brier_losses else log_losses
candidates <- seq_along(if (length(penalties)) penalties else job$sizes)
choose_and_refit <- function(search) {
  inner <- sapply(search$inner, function(split) colMeans(losses(split$train, split$test, candidates)))
  losses(search$train, search$test, which.min(rowMeans(inner)))
}

invisible(losses(job$searches[[1]]$train, job$searches[[1]]$test, candidates))  # to warm up
seconds <- system.time(outer <- lapply(job$searches, choose_and_refit))
cat(toJSON(c(sum(seconds[1:2]), mean(unlist(head(outer, -1)))), digits = NA))
