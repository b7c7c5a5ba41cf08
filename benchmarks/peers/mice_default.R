# mice's defaults on a wide file: five imputations by predictive mean matching, five iterations.
suppressMessages(library(mice))
data <- read.csv(commandArgs(trailingOnly = TRUE)[1])
invisible(mice(data[1:200, ], m = 1, maxit = 1, printFlag = FALSE)) # loads what it needs
time <- system.time(result <- mice(data, seed = 1, printFlag = FALSE))
answer <- list(seconds = time[[1]] + time[[2]], mean = mean(complete(result, "long")[[names(data)[1]]]))
cat(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = NA))
