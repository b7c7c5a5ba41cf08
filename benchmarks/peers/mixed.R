# Rscript mixed.R glmer|glmmTMB FILE FORMULA: fit, and print the estimates, CPU time and memory.
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[2], stringsAsFactors = TRUE)
formula <- as.formula(arguments[3])
invisible(loadNamespace(if (arguments[1] == "glmer") "lme4" else "glmmTMB"))
time <- system.time(
  fixed <- if (arguments[1] == "glmer") {
    coef(summary(lme4::glmer(formula, data, binomial)))[, 1]
  } else {
    glmmTMB::fixef(glmmTMB::glmmTMB(formula, data, binomial))$cond
  }
)
peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
cat(jsonlite::toJSON(
  list(seconds = sum(time[1:2]), fixed = unname(fixed), megabytes = as.numeric(gsub("\\D", "", peak)) / 1024),
  auto_unbox = TRUE, digits = 8
))
