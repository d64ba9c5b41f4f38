# Writes accuracy.json: forecast measures, terms and recursions on R's USAccDeaths, by package forecast.
# Run it in this folder.
suppressMessages(library(forecast))
deaths <- USAccDeaths
train <- window(deaths, end = c(1977, 12))
test <- window(deaths, start = 1978)

measures <- function(made, x = train, y = test) {
  found <- accuracy(made, y)["Test set", ]
  error <- as.numeric(y - made$mean)
  list(rmse = found[["RMSE"]], mae = found[["MAE"]], mape = found[["MAPE"]], mase = found[["MASE"]],
       bias = -found[["ME"]], rmsse = found[["RMSE"]] / sqrt(mean(diff(x, 12)^2)),
       smape = mean(200 * abs(error) / (y + made$mean)), wape = 100 * sum(abs(error)) / sum(y))
}
waves <- fourier(train, K = 6)
logged <- ar.ols(log(train), aic = FALSE, order.max = 3, demean = FALSE, intercept = TRUE)
airline <- Arima(train, order = c(0, 1, 1), seasonal = c(0, 1, 1))
later <- replace(window(deaths, end = c(1978, 6)), 63, NA)

jsonlite::write_json(list(
  made_with = paste(R.version.string, "and forecast", packageVersion("forecast")),
  deaths = as.numeric(deaths),
  linear = measures(forecast(tslm(train ~ trend + season), h = 12)),
  log_linear = measures(forecast(tslm(train ~ trend + season, lambda = 0), h = 12, biasadj = FALSE)),
  seasonal_naive = measures(snaive(train, h = 12)),
  fourier = unname(waves),
  recursive_log = as.numeric(predict(logged, n.ahead = 12)$pred),
  updated_airline = as.numeric(forecast(Arima(later, model = airline), h = 6)$mean)
), "accuracy.json", auto_unbox = TRUE, digits = NA)
