# Theta and its SE from R's mirt, for one block of this export:
#   Rscript score.R blocks/NAME > theta.csv
suppressPackageStartupMessages(library(mirt))
folder <- commandArgs(trailingOnly = TRUE)[1]
items <- read.csv(file.path(folder, "mirt.csv"))
wide <- read.csv(file.path(folder, "wide.csv"))
responses <- as.matrix(wide[-(1:2)])  # in the order of the rows of mirt.csv
storage.mode(responses) <- "integer"
colnames(responses) <- paste0("item", seq_len(nrow(items)))

# Predicted parameters have an error, and Ninthcell averages each curve over it.
averaged <- function(par, Theta, ncat) {
  names(par) <- names(start)
  z <- seq(-6, 6, by = 0.2)
  spread <- sqrt(par[["alpha_sd"]]^2 * Theta[, 1]^2 + par[["beta_sd"]]^2)
  curves <- plogis(par[["a1"]] * Theta[, 1] + par[["d"]] + outer(spread, z))
  p <- par[["low"]] + (par[["high"]] - par[["low"]]) * drop(curves %*% dnorm(z)) / sum(dnorm(z))
  cbind(1 - p, p)
}
start <- c(a1 = 1, d = 0, low = 0, high = 1, alpha_sd = 0, beta_sd = 0)
predicted <- createItem("predicted", par = start, est = rep(FALSE, 6), P = averaged)

# mirt builds a model from data that show both answers to every item. Nothing is estimated.
both <- matrix(0:1, 2, nrow(items), dimnames = list(NULL, colnames(responses)))
model <- function(pars) {
  mirt(both, 1, ifelse(items$provisional == 1, "predicted", "4PL"), pars = pars, TOL = NaN,
       customItems = list(predicted = predicted), verbose = FALSE)
}
values <- model("values")
items[c("low", "high")] <- items[c("g", "u")]  # a custom item may not use mirt's own names
for (name in c(names(start), "g", "u")) {
  rows <- values$name == name
  values$value[rows] <- items[[name]][match(values$item[rows], colnames(responses))]
}
values$est <- FALSE

scores <- fscores(model(values), method = "EAP", response.pattern = responses,
                  quadpts = 201, theta_lim = c(-8, 8))
provisional <- as.integer((!is.na(responses)) %*% items$provisional > 0)
result <- data.frame(wide[1:2], theta = scores[, "F1"], se = scores[, "SE_F1"], provisional)
write.csv(result, stdout(), row.names = FALSE, quote = FALSE)
