# Writes one small table in each format that R can, for test_formats.py. Run it in this folder.
table <- data.frame(
  id = c("007", "7", "12"),
  y = c(1 / 3, NA, -pi * 1e5),
  n = c(1L, 0L, NA),
  ok = c(TRUE, FALSE, NA),
  dose = factor(c("low", "high", "low"), c("low", "high")),
  day = as.Date(c("2020-01-31", NA, "1959-12-31")),
  at = as.POSIXct(c("2020-01-31 12:30:00", "2020-02-01 00:00:01", NA), tz = "UTC")
)
write.csv(table, "formats.csv")
saveRDS(tibble::as_tibble(table), "formats.rds")
haven::write_dta(table, "formats.dta")
haven::write_sav(table, "formats.sav")
table$dose <- as.character(table$dose) # SAS keeps value labels in a separate catalogue
haven::write_xpt(table, "formats.xpt")
haven::write_sas(table, "formats.sas7bdat")
