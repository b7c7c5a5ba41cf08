# Usage: Rscript questionnaire.R FILE KIND INCOMPLETE
# The CPU seconds that mice's default needs for one visit to each of the first INCOMPLETE columns.
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
incomplete <- as.integer(arguments[3])
if (arguments[2] == "categories") data[-ncol(data)] <- lapply(data[-ncol(data)], factor)

seconds <- function(iterations) {
  used <- system.time(
    mice(data, m = 1, maxit = iterations, seed = 1, printFlag = FALSE, nnet.MaxNWts = 1e5)
  )
  used[["user.self"]] + used[["sys.self"]]
}
invisible(seconds(0))
cat(jsonlite::toJSON(list(seconds = (seconds(1) - seconds(0)) / incomplete), auto_unbox = TRUE))
