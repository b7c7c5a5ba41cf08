# A national report's statistics over five plausible values and a jackknife of 75 zones.
suppressMessages({
  library(survey)
  library(mitools)
})
data <- read.csv(commandArgs(trailingOnly = TRUE)[1])
time <- system.time({
  factors <- sapply(1:75, function(zone) ifelse(data$zone == zone, 2 * data$half, 1))
  design <- svrepdesign(
    data = data, weights = ~weight, repweights = factors * data$weight,
    type = "other", scale = 1, rscales = 1, mse = TRUE
  )
  fits <- lapply(1:5, function(m) {
    drawn <- update(design, y = data[[paste0("PV", m)]], x = data[[paste0("SCI", m)]])
    describe <- function(part) {
      list(
        svymean(~y, part),
        svymean(~ I(0 + (y >= 400)) + I(0 + (y >= 475)) + I(0 + (y >= 550)) + I(0 + (y >= 625)), part),
        suppressMessages(
          svyquantile(~y, part, c(.05, .25, .5, .75, .95), qrule = "math", interval.type = "quantile")
        ),
        withReplicates(part, function(w, d) {
          moments <- cov.wt(d[c("y", "x")], w, cor = TRUE, method = "ML")
          c(sqrt(moments$cov[1, 1]), moments$cor[1, 2])
        })
      )
    }
    c(
      list(svyglm(y ~ x + female, drawn), svyglm(y >= 550 ~ female, drawn, family = quasibinomial)),
      describe(drawn), describe(subset(drawn, female == 0)), describe(subset(drawn, female == 1))
    )
  })
  pooled <- lapply(seq_along(fits[[1]]), function(k) {
    own <- lapply(fits, `[[`, k)
    MIcombine(lapply(own, coef), lapply(own, function(fit) diag(SE(fit)^2, length(coef(fit)))))
  })
})
errors <- unlist(lapply(pooled[1:3], function(fit) sqrt(diag(fit$variance))))
cat(jsonlite::toJSON(list(seconds = time[[1]] + time[[2]], errors = errors), auto_unbox = TRUE, digits = NA))
