# Forecasts from R's arima() and forecast::ets(), for tests/models/test_forecasters.py.
# Run in this folder: Rscript forecasts.R
suppressMessages({ library(forecast); library(jsonlite) })
set.seed(1)
n <- 84
x <- round(rnorm(n), 3)
season <- rep(c(3, -1, 0, -2), length.out = n)
level <- round(100 + 2 * x + as.numeric(arima.sim(list(ar = 0.6, ma = 0.3), n)), 3)
growing <- round(200 + 1.5 * x + season + cumsum(0.4 + rnorm(n)) + rnorm(n), 3)
past <- 1:78
future <- 79:84
tight <- list(reltol = 1e-14, maxit = 2000)
from_arima <- function(y, order, seasonal = c(0, 0, 0), regress = FALSE) {
  fit <- arima(y[past], order, list(order = seasonal, period = 4), xreg = if (regress) x[past],
               method = "ML", optim.control = tight)
  as.numeric(predict(fit, 6, newxreg = if (regress) x[future])$pred)
}
with_gap <- replace(level, c(40, 77), NA)
write_json(list(
  R = R.version.string, x = x, level = level, growing = growing,
  arma = from_arima(level, c(1, 0, 1)),
  regression = from_arima(level, c(1, 0, 1), regress = TRUE),
  gaps = from_arima(with_gap, c(2, 0, 0), regress = TRUE),
  differenced = from_arima(growing, c(2, 1, 0), regress = TRUE),
  seasonal = from_arima(growing, c(0, 1, 1), c(1, 1, 0), regress = TRUE),
  simple_smoothing = as.numeric(forecast(ets(level[past], "ANN"), 6)$mean)
), "forecasts.json", auto_unbox = TRUE, digits = I(12))
