"""The measures of performance by name, as a study file chooses them and a report explains them."""

from typing import NamedTuple


class Term(NamedTuple):
    """`ideal` is the value of a faultless method, where there is one to aim at."""

    heading: str
    meaning: str
    ideal: float | None = None


MEASURES = {
    "truth": Term(
        "True value", "the true value or, where that varies between replications, its mean"
    ),
    "mean": Term("Mean", "the mean of the estimates"),
    "median": Term("Median", "the median of the estimates"),
    "bias": Term("Bias", "the mean error, which is an estimate minus its own true value", 0),
    "relative_bias": Term(
        "Relative bias (%)", "the bias over the true value, unless that is near zero", 0
    ),
    "median_bias": Term("Median bias", "the median error", 0),
    "abs_bias": Term("Absolute bias", "the mean size of the items' own biases"),
    "sd": Term("Empirical SD", "the SD of the errors or, without a true value, of the estimates"),
    "mean_se": Term("Model SE", "the mean of the standard errors"),
    "se_ratio": Term("SE / SD", "the model SE over the empirical SD", 1),
    "mse": Term("MSE", "the mean squared error"),
    "rmse": Term("RMSE", "the root of the mean squared error"),
    "mse_model": Term("Model MSE", "the squared bias plus the squared model SE"),
    "mse_median": Term("Median MSE", "the squared median bias plus the squared empirical SD"),
    "correlation": Term("Correlation", "that of estimates and true values, over items or persons"),
    "coverage": Term("Coverage", "the share of 95% intervals that hold the true value", 0.95),
    "shift": Term("Shift", "the mean difference from the reference method on the same data", 0),
    "coverage_shift": Term("Coverage shift", "the paired change in coverage", 0),
    "scored": Term("Scored", "the share of the items or persons that have an estimate"),
    "replications": Term("n", "the number of replications with an estimate"),
}
