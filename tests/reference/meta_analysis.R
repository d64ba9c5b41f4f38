# Writes meta_analysis.json: Rscript tests/reference/meta_analysis.R
suppressMessages({ library(metafor); library(pROC); library(jsonlite) })
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
set.seed(1)

pooled <- function(theta, se) {
  fit <- rma(theta, sei = se, method = "REML", test = "knha",
             control = list(threshold = 1e-12, stepadj = 0.5, maxiter = 10000))
  # metafor's own prediction interval has k - 1 degrees of freedom.
  reach <- qt(0.975, fit$k - 2) * sqrt(fit$tau2 + fit$se^2)
  list(theta = theta, se = se, mean = c(fit$beta), tau2 = fit$tau2, limits = c(fit$ci.lb, fit$ci.ub),
       prediction = c(fit$beta) + c(-reach, reach))
}
designs <- expand.grid(k = c(3, 5, 12, 60), tau = c(0, 0.1, 1))
sets <- Map(function(k, tau) {
  se <- round(exp(rnorm(k, -1.5, 0.7)), 4)
  pooled(round(rnorm(k, 1, sqrt(tau^2 + se^2)), 4), se)
}, designs$k, designs$tau)

sizes <- c(a = 150, b = 200, c = 260, d = 320, e = 400)
centre <- rep(names(sizes), sizes)
x <- round(rnorm(length(centre)), 2)
shift <- c(a = -0.6, b = 0, c = 0.5, d = 0.1, e = -0.2)[centre]
slope <- c(a = 0.6, b = 1, c = 1.5, d = 0.9, e = 1.2)[centre]
data <- data.frame(centre, x, y = rbinom(length(x), 1, plogis(-0.7 + shift + slope * x)))
centres <- lapply(split(data, centre), function(one) {
  p <- plogis(-0.7 + one$x)
  curve <- roc(one$y, p, direction = "<", quiet = TRUE)
  area <- c(auc(curve))
  line <- coef(summary(glm(one$y ~ qlogis(p), family = binomial)))[2, ]
  list(auc = c(qlogis(area), sqrt(var(curve)) / (area * (1 - area))),
       actual_expected = c(log(sum(one$y) / sum(p)), sqrt(sum((one$y - mean(one$y) / mean(p) * p)^2)) / sum(one$y)),
       calibration_slope = unname(line[1:2]))
})
write_json(list(metafor = format(packageVersion("metafor")), pROC = format(packageVersion("pROC")),
                sets = sets, data = as.list(data), centres = centres),
           file.path(here, "meta_analysis.json"), auto_unbox = TRUE, digits = I(12))
