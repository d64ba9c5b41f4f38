# Writes meanings.rds, grouped.rds and leap_seconds.dta. Needs haven, lubridate, dplyr, data.table.
library(lubridate)
d <- data.frame(
  real = as.character(c(0.1 + 0.2, NA, 1e5)), # as.character() is put off until it is needed
  whole = as.character(c(1L, NA, 3L)),
  level = factor(c(1 / 3, NA, 2))
)
d$period <- days(c(1, NA, 0)) + hours(c(12, 0, 6))
d$months <- months(c(1, NA, 12))
d$duration <- dhours(c(12, NA, 36))
d$interval <- interval(ymd("2020-01-01"), ymd(c("2020-01-02", NA, "2020-01-11")))
d$clock <- data.table::as.ITime(c("12:00:00", NA, "06:00:00"))
d$at <- as.POSIXct(c("2020-01-01 00:00", NA, "2020-07-01 09:30"), tz = "Asia/Tokyo")
d$weight <- structure(c(70, 80, 90), label = "Weight (kg)")
d$sex <- haven::labelled(c(1, 2, 1), c(male = 1, female = 2), label = "Sex at birth")
saveRDS(d, "meanings.rds")
stopifnot(identical(period_to_seconds(d$months) / 86400, c(30.4375, NA, 365.25)))

saveRDS(dplyr::group_by(data.frame(g = c("a", "b", "a"), x = c(1, 2, 3)), g), "grouped.rds")

# Stata's %tC counts milliseconds since 1960, with every leap second so far.
at <- as.POSIXct(c("1970-01-01 00:00:00", "2016-12-31 23:59:59", "2017-01-01 00:00:00"), tz = "UTC")
seconds <- as.numeric(at) + 3653 * 86400 + findInterval(at, .leap.seconds)
x <- structure(1000 * seconds, format.stata = "%tC", label = "Time of call")
haven::write_dta(data.frame(x), "leap_seconds.dta")
