# Makes intervals.csv: Rscript tests/reference/intervals.R, with mlr3inferr 0.2.1.
# The resamplings are given the folds of intervals_folds.csv, where 0 marks a row of the other half.
library(mlr3inferr)
table <- read.csv("tests/reference/intervals_folds.csv")
task <- as_task_regr(table[1:6], target = "y")
linear <- R6::R6Class(inherit = LearnerRegr,
  public = list(initialize = function() super$initialize("lm", feature_types = "numeric")),
  private = list(
    .train = function(task) lm(y ~ ., task$data()),
    .predict = function(task) list(response = predict(self$model, task$data()))
  )
)$new()

as_subsamples <- function(fold) {
  rows <- which(fold > 0)
  list(train = lapply(1:5, function(k) which(fold[rows] != k)), row_ids = rows)
}
interval <- function(resampling, instance, measure) {
  resampling$instantiate(task)
  resampling$instance <- instance
  unname(resample(task, linear, resampling)$aggregate(measure))
}
columns <- function(pattern) unname(as.list(table[grep(pattern, names(table))]))

dealt <- data.table::data.table(
  row_id = 1:60, rep = rep(1:4, each = 60), fold = unlist(columns("^bates")), key = c("rep", "fold")
)
found <- rbind(
  corrected_t = interval(
    rsmp("subsampling", repeats = 5, ratio = 0.8), as_subsamples(table$outer),
    msr("ci.cor_t", "regr.mse")
  ),
  conservative_z = interval(
    rsmp("paired_subsampling", repeats_in = 5, repeats_out = 4, ratio = 0.8),
    lapply(columns("^outer|^conservative"), as_subsamples), msr("ci.con_z", "regr.mse")
  ),
  bates = interval(rsmp("ncv", folds = 5, repeats = 4), dealt, msr("ci.ncv", "regr.mse", bias = FALSE))
)
colnames(found) <- c("value", "lower", "upper")
write.csv(found, "tests/reference/intervals.csv")
