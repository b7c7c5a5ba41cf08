# Rscript scales.R PEER FILE MODEL SECONDS: time TAM or mirt at their defaults, and print JSON.
# FILE is wide, with the items SCALE.ITEM, and perhaps the columns group and weight. A fit that
# takes more than SECONDS of CPU time is stopped, and has no log-likelihood.
suppressMessages({library(mirt); library(TAM); library(jsonlite)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
model <- arguments[3]
scores <- table[grep("\\.", names(table))]
scale <- factor(sub("\\..*", "", names(scores)))
loadings <- outer(as.integer(scale), seq_len(nlevels(scale)), "==") + 0
colnames(loadings) <- levels(scale)

with_tam <- function() {
  fit <- if (model == "rasch") tam.mml else tam.mml.2pl
  fit(scores, Q = loadings, group = table$group, pweights = table$weight, verbose = FALSE)$ic$loglike
}

# Beyond three scales, mirt's manual advises MHRM in place of EM.
with_mirt <- function() {
  type <- c(rasch = "Rasch", `2pl` = "2PL", graded = "graded")[[model]]
  syntax <- mirt.model(loadings, COV = diag(nlevels(scale)) == 0)
  fit <- if (is.null(table$group)) {
    mirt(scores, syntax, type, method = if (nlevels(scale) > 3) "MHRM" else "EM", verbose = FALSE)
  } else {
    common <- c(names(scores), "free_means", "free_var")
    multipleGroup(scores, 1, factor(table$group), itemtype = type, invariance = common,
                  survey.weights = table$weight, verbose = FALSE)
  }
  extract.mirt(fit, "logLik")
}

stopped <- function(error) if (grepl("time limit", conditionMessage(error))) NA else stop(error)
time <- system.time(loglik <- tryCatch({
  setTimeLimit(cpu = as.numeric(arguments[4]), transient = TRUE)
  list(TAM = with_tam, mirt = with_mirt)[[arguments[1]]]()
}, error = stopped))
cat(toJSON(list(seconds = sum(time[1:2]), loglik = loglik), auto_unbox = TRUE, digits = 8, na = "null"))
