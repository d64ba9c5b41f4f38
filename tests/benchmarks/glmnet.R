# The R peer: cv.glmnet in a loop, on the data and folds that peers.py leaves in a folder.
suppressMessages({library(glmnet); library(jsonlite)})
folder <- commandArgs(TRUE)[1]
job <- fromJSON(file.path(folder, "job"), simplifyDataFrame = FALSE, simplifyMatrix = FALSE)
data <- matrix(readBin(file.path(folder, "data"), "double", job$rows * (job$columns + 1)), job$rows)
y <- data[, 1]
x <- data[, -1]

choose_and_refit <- function(search) {
  train <- search$train
  # glmnet divides a Gaussian ridge penalty by the response's standard deviation.
  lambda <- job$grid * if (job$family == "gaussian" && job$alpha == 0) sd(y[train]) else 1
  if (job$rolling) {  # cv.glmnet has no rolling origins
    path <- function(rows) glmnet(x[rows, ], y[rows], alpha = job$alpha, lambda = lambda)
    loss <- function(split) colSums((y[split[[2]]] - predict(path(split[[1]]), x[split[[2]], ]))^2)
    best <- which.min(rowSums(sapply(search$inner, loss)))
    return(predict(path(train), x[search$test, , drop = FALSE])[, best])
  }
  fold <- integer(job$rows)
  for (k in seq_along(search$inner)) fold[search$inner[[k]][[2]]] <- k
  fit <- cv.glmnet(x[train, ], y[train], family = job$family, alpha = job$alpha,
                   lambda = lambda, foldid = fold[train])
  drop(predict(fit, x[search$test, , drop = FALSE], s = "lambda.min", type = "response"))
}

invisible(choose_and_refit(job$searches[[1]]))  # to warm up
time <- system.time(predictions <- lapply(job$searches, choose_and_refit))
cat(toJSON(list(predictions = predictions, seconds = sum(time[1:2])), digits = NA))
