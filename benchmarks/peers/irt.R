# Rscript irt.R TASK FILE MODEL: time mirt or TAM at their defaults, and print JSON.
# FILE is wide, with the items Q1, Q2, ... and the background variables x1, x2, ...
suppressMessages({library(mirt); library(TAM); library(jsonlite)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
model <- arguments[3]
scores <- table[grep("^Q", names(table))]
background <- table[grep("^x", names(table))]

with_mirt <- function() {
  k <- ncol(scores)
  priors <- "\nPRIOR = (1-%1$d, a1, lnorm, 0.5, 0.5), (1-%1$d, g, norm, -1.4, 0.5)"
  syntax <- sprintf(paste0("F = 1-%1$d", if (model == "3pl") priors), k)
  type <- c(`2pl` = "2PL", `3pl` = "3PL", gpcm = "gpcm")[[model]]
  mirt(scores, mirt.model(syntax), type, verbose = FALSE)
}

with_tam <- function() tam.mml.2pl(scores, irtmodel = toupper(model), verbose = FALSE)

# Plausible values from the scores and fixed 3PL items.
condition <- function(a, b, c) {
  nodes <- seq(-6, 6, length.out = 21)
  right <- c + (1 - c) * plogis(a * outer(-b, nodes, "+"))
  is <- function(score) !is.na(scores) & scores == score
  likelihood <- exp(is(1) %*% log(right) + is(0) %*% log(1 - right))
  regression <- tam.latreg(likelihood, matrix(nodes), Y = background, verbose = FALSE)
  tam.pv(regression, nplausible = 5, verbose = FALSE)
  c(regression$beta)
}

tasks <- list(
  mirt = function() unname(coef(with_mirt(), simplify = TRUE)$items[, "a1"]),
  TAM = function() unname(with_tam()$B[, 2, 1]),
  pv = function() condition(items$a, items$b, items$c),
  replication = function() {
    items <- coef(with_mirt(), IRTpars = TRUE, simplify = TRUE)$items
    condition(items[, "a"], items[, "b"], items[, "g"])
  }
)
if (arguments[1] == "pv") items <- read.csv(arguments[4])
time <- system.time(answer <- tasks[[arguments[1]]]())
cat(toJSON(list(seconds = sum(time[1:2]), answer = answer), auto_unbox = TRUE, digits = 8))
