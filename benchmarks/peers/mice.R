# Five logistic regression imputations of the long file's `score`. One iteration is enough,
# because no other column has gaps.
suppressMessages(library(mice))
data <- read.csv(commandArgs(trailingOnly = TRUE)[1])
for (name in c("score", "item", "school")) data[[name]] <- factor(data[[name]])
data$gender_type <- data$gender * data$type
data$type <- NULL # the item indicators span it
time <- system.time(
  result <- mice(data, m = 5, maxit = 1, defaultMethod = rep("logreg", 4), seed = 1, printFlag = FALSE)
)
answer <- list(seconds = time[[1]] + time[[2]], mean = mean(result$imp$score == "1"))
cat(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = NA))
