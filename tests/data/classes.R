# Writes classes.rds: columns of classes that a data frame may hold. Needs only base R.
haven <- function(x, ...) {
  structure(x, ..., class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
}
d <- data.frame(y = c(3, 1, 2))[c(3, 1, 2), , drop = FALSE]
d$series <- ts(c(5, 6, 7))
d$scaled <- scale(c(1, 2, 3))
d$weeks <- as.difftime(c(1L, NA, 3L), units = "weeks")
d$with_na <- addNA(factor(c("b", NA, "a"), c("b", "a")))
d$age <- haven(c(30, 99, -1), labels = c(refused = 99), na_values = 99, na_range = c(-9, -1))
d$sex <- haven(c(2, 1, 9), labels = c(male = 1, female = 2), na_values = 9)
d$code <- haven(c("m", "f", "x"), labels = c(male = "m", female = "f"), na_values = "x")
d$lt <- as.POSIXlt(c("2020-01-01", "2020-01-02", "2020-01-03"), tz = "UTC")
d$wide <- matrix(1:6, 3)
d$twice <- 1:3
d$again <- 4:6
names(d)[ncol(d)] <- "twice"
saveRDS(d, "classes.rds")
