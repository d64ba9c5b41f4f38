# Writes survival.json: competing risks, several times and follow-up, on the cirrhosis example.
# Run from this folder.
suppressMessages({ library(survival); library(riskRegression); library(prodlim); library(jsonlite) })

data <- read.csv("../../examples/cirrhosis/data.csv")
data$years <- data$years + seq_len(nrow(data)) * 1e-6  # R's methods agree where no times tie
data$cause <- factor(data$outcome, c("alive", "death", "transplant"))
data$code <- as.integer(data$cause) - 1
data$id <- seq_len(nrow(data))
data$old <- data$age > 50
data$w <- 1 + data$id %% 3
times <- c(2, 5)
train <- data[data$id %% 2 == 1, ]
test <- data[data$id %% 2 == 0, ]

incidence <- function(fit, new) {
  curves <- summary(survfit(fit, newdata = new), times = times)
  t(curves$pstate[, , 2])
}
fit <- coxph(Surv(years, cause) ~ age + log(bilirubin), train, id = id)
risk <- incidence(fit, test)
weighted <- coxph(Surv(years, cause) ~ age + log(bilirubin), train, id = id, weights = w)
stratified <- coxph(Surv(years, cause) ~ log(bilirubin) + strata(old), train, id = id)
curves <- survfit(stratified, newdata = head(test)["bilirubin"])  # both strata's, for every row
by_stratum <- t(sapply(1:6, function(row) {
  own <- which(rep(c(FALSE, TRUE), curves$strata) == test$old[row])
  curves$pstate[own[findInterval(times, curves$time[own])], row, 2]
}))
scores <- Score(list(own = risk), Hist(years, code) ~ 1, test, times = times, cause = 1,
                null.model = FALSE, cens.model = "km", se.fit = FALSE)

upper <- test[risk[, 2] > median(risk[, 2]), ]
band <- summary(survfit(Surv(years, cause) ~ 1, upper, conf.type = "log-log"), times = c(2.5, 5))
plain <- summary(survfit(Surv(years, code > 0) ~ 1, upper, conf.type = "log-log"), times = 5)

single <- coxph(Surv(years, code == 1) ~ age + log(bilirubin) + factor(oedema) + strata(old), data)
tied <- coxph(Surv(ceiling(years), code == 1) ~ age + log(bilirubin) + albumin, data)
write_json(list(
  risk = risk, weighted = incidence(weighted, head(test)),
  stratified = by_stratum,
  coefficients = unname(coef(fit)),
  brier = scores$Brier$score$Brier, auc = scores$AUC$score$AUC,
  band = list(rows = upper$id - 1, risk = band$pstate[, 2], at_risk = band$n.risk[, 1],
              se = band$std.err[2, 2]),
  plain = list(risk = 1 - plain$surv, lower = 1 - plain$upper, upper = 1 - plain$lower,
               se = plain$std.err),
  median_follow_up = unname(quantile(survfit(Surv(years, code == 0) ~ 1, data), 0.5)$quantile),
  zph = unname(cox.zph(single)$table), zph_tied = unname(cox.zph(tied)$table)
), "survival.json", digits = 12, auto_unbox = TRUE)
