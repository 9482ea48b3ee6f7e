# Fits one case with mirt or TAM. Prints the seconds, then every alpha, beta, gamma and psi.
# Arguments: mirt or TAM, a wide CSV file, the model, ml or map, and the fixed guessing or NA.
arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
responses <- read.csv(arguments[2])
model <- arguments[3]
method <- arguments[4]
guessing <- suppressWarnings(as.numeric(arguments[5]))
n <- ncol(responses)
suppressMessages(library(package, character.only = TRUE))

with_mirt <- function() {
  type <- if (model == "1pl") "Rasch" else if (is.na(guessing)) toupper(model) else "2PL"
  slot <- function(k) seq(k, by = 4, length.out = n)
  priors <- NULL
  if (method == "map") {
    priors <- list(c(slot(1), "lnorm", 0, 2), c(slot(2), "norm", 0, 5))
    if (type == "3PL") priors <- c(priors, list(c(slot(3), "norm", -2, 1)))
  }
  options <- list(responses, 1, itemtype = type, parprior = priors, SE = TRUE, verbose = FALSE)
  if (!is.na(guessing)) options$guess <- guessing
  seconds <- system.time(fit <- do.call(mirt, options))[["elapsed"]]
  found <- coef(fit, simplify = TRUE)
  items <- found$items
  c(seconds, items[, "a1"] * sqrt(found$cov[1]), -items[, "d"], items[, "g"], 1 - items[, "u"])
}

with_tam <- function() {
  fit_tam <- function() {
    if (model == "1pl") return(tam.mml(responses, verbose = FALSE))
    if (model == "2pl") return(tam.mml.2pl(responses, verbose = FALSE))
    if (is.na(guessing)) {
      return(tam.mml.3pl(responses, est.guess = 1:n, guess = rep(0.1, n), verbose = FALSE))
    }
    tam.mml.3pl(responses, guess = rep(guessing, n), verbose = FALSE)
  }
  seconds <- system.time(invisible(capture.output(fit <- fit_tam())))[["elapsed"]]
  gamma <- if (model == "3pl") fit$guess else rep(0, n)
  c(seconds, fit$B[, 2, 1] * sqrt(fit$variance[1]), fit$xsi$xsi, gamma, rep(0, n))
}

fit_once <- function() suppressWarnings(suppressMessages(
  if (package == "mirt") with_mirt() else with_tam()
))
result <- fit_once()
if (result[1] < 0.5) result[1] <- min(result[1], fit_once()[1], fit_once()[1])
cat(format(result, digits = 12), "\n")
