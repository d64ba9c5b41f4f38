# The nested loops of mixed.py with glmer, skipping its convergence check to save it time.
suppressMessages({library(lme4); library(jsonlite)})
job <- fromJSON(readLines(input <- file("stdin"), warn = FALSE), simplifyDataFrame = FALSE)
close(input)
data <- as.data.frame(job$data, stringsAsFactors = TRUE)
family <- get(job$family)()

predicted <- function(formula, split) {
  control <- glmerControl("bobyqa", calc.derivs = FALSE)
  fit <- glmer(as.formula(formula), data[split$train, ], family, control = control)
  unname(predict(fit, data[split$test, ], type = "response", allow.new.levels = TRUE))
}
search <- function(outer) {
  deviance <- function(formula) sum(sapply(outer$inner, function(split)
    sum(family$dev.resids(data$y[split$test], predicted(formula, split), 1))))
  predicted(job$formulas[which.min(sapply(job$formulas, deviance))], outer)
}
time <- system.time(found <- lapply(job$searches, search))
cat(toJSON(list(seconds = unbox(time[["user.self"]] + time[["sys.self"]]), predicted = found), digits = NA))
