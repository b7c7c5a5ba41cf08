# R's side of a study's function: loading its file, and the data and results in R's own types.

options(warn = 1)
if (!l10n_info()$`UTF-8`) invisible(suppressWarnings(Sys.setlocale("LC_CTYPE", "C.UTF-8")))
state <- new.env()
state$files <- list()  # by path: the digest of what was loaded, and the objects that it defined

# Errors that come from the machine stop the run. Stored as failures, they would outlive their cause.
absent_package <- paste(
  "there is no package called", "package or namespace load failed", "unable to load shared object",
  "packages? [^ ]+ (is |are )?(needed|required|not installed|not available|must be installed)",
  "(please )?install (the )?([^ ]+ )?package",
  sep = "|"
)
of_machine <- paste(
  absent_package, "cannot allocate", "memory (exhausted|limit)", "bad_alloc",
  "cannot open (the connection|file|compressed file)", "no space left",
  sep = "|"
)

refuse <- function(...) stop(errorCondition(paste0(...), class = "refusal"))

# The value of the function `name`, or else its error with the calls that led to it.
answer <- function(name, arguments) {
  calls <- list()
  tryCatch(
    withCallingHandlers(
      list(value = do.call(name, arguments, envir = parent.env(environment()))),
      error = function(error) calls <<- sys.calls(),
      warning = function(warning) {  # R gives some causes only in a warning
        text <- conditionMessage(warning)
        from_require <- identical(conditionCall(warning)[[1]], quote(library))
        if (from_require && grepl("there is no package called", text)) refuse_package(text)
        # R would go on with the part of the file before that place.
        if (startsWith(text, "invalid input found")) refuse(text, ". Save the file as UTF-8.")
        if (startsWith(text, "cannot open")) state$unopened <- text
      }
    ),
    error = function(error) described(error, calls)
  )
}

refuse_package <- function(text) refuse("R lacks a package: ", text, ". Install it, and run again.")

described <- function(error, calls) {
  message <- conditionMessage(error)
  if (endsWith(message, "cannot open the connection")) message <- paste0(message, ": ", state$unopened)
  lacks_package <- inherits(error, c("packageNotFoundError", "rlib_error_package_not_found"))
  if (lacks_package) message <- tryCatch(refuse_package(message), error = conditionMessage)
  stops <- lacks_package || inherits(error, "refusal") || grepl(of_machine, message, TRUE)
  lines <- vapply(calls, function(call) strtrim(deparse(call, nlines = 1), 100), "")
  ours <- max(0, which(startsWith(lines, "own(")) - 1)
  lines <- lines[seq_along(lines) > ours & !grepl("^(\\.handleSimple|h\\(|\\(function \\(error)", lines)]
  list(message = message, stops = as.double(stops), calls = lines)
}

versions <- function(packages) {
  found <- Filter(function(name) nzchar(system.file(package = name)), as.character(packages))
  versions <- sapply(found, utils::packageDescription, fields = "Version", simplify = FALSE)
  c(list(R = as.character(getRversion())), versions)
}

seed_with <- function(seed) set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")

# Files ------------------------------------------------------------------------------------------

check_watched <- function(file) {
  if (!is.character(file) || !file.exists(file)) return()
  path <- normalizePath(file)
  installed <- any(startsWith(path, normalizePath(c(.libPaths(), R.home(), tempdir()))))
  if (!installed && !path %in% state$watched) {
    refuse(
      file, " is sourced by a computed name, so an edit to it would go unnoticed. ",
      "Write its name in full, as in source(\"", file, "\")."
    )
  }
}

for (name in c("source", "sys.source")) {
  tracer <- as.call(list(check_watched, quote(if (!missing(file)) file)))
  invisible(utils::capture.output(suppressMessages(
    trace(name, tracer, print = FALSE, where = baseenv())
  )))
}

# A file's objects are global, where mice and S3 dispatch look for them. Files take turns there.
activate <- function(script) {
  setwd(script$folder)
  state$watched <- normalizePath(script$watched)
  key <- paste(script$file, script$digest)
  if (identical(state$active, key)) return()
  if (!is.null(state$active)) state$files[[state$active]] <- as.list(globalenv(), all.names = TRUE)
  state$active <- NULL
  rm(list = ls(globalenv(), all.names = TRUE), envir = globalenv())
  if (is.null(state$files[[key]])) load_file(script) else list2env(state$files[[key]], globalenv())
  state$active <- key
}

at_start <- list(search = search(), options = options())

# As good as a new R for the next job, but for the namespaces that stay loaded.
forget <- function() {
  state$files <- list()
  state$active <- NULL
  rm(list = ls(globalenv(), all.names = TRUE), envir = globalenv())
  for (name in setdiff(search(), at_start$search)) {
    suppressWarnings(detach(name, character.only = TRUE, force = TRUE))
  }
  options(at_start$options)
  while (sink.number() > 0) sink()
  sink(type = "message")
  list()
}

load_file <- function(script) {
  tryCatch(
    suppressPackageStartupMessages({
      seed_with(1)
      is_utf8 <- all(validUTF8(readLines(script$file, warn = FALSE)))
      source(script$file, encoding = if (is_utf8) "UTF-8" else "latin1")
      # A package that loaded in a job's first replication might draw random numbers there.
      for (package in script$packages) loadNamespace(package)
    }),
    error = function(error) {
      if (inherits(error, c("packageNotFoundError", "refusal"))) stop(error)
      refuse(basename(script$file), " cannot be loaded: ", conditionMessage(error))
    }
  )
}

# The file's functions, each with its arguments: those that have a default, and all.
functions <- function(script) {
  activate(script)
  found <- Filter(is.function, as.list(globalenv()))
  lapply(found, function(f) {
    bare <- vapply(formals(f), function(default) identical(default, quote(expr = )), TRUE)
    list(all = as.character(names(bare)), without_default = as.character(names(bare)[bare]))
  })
}

# Data -------------------------------------------------------------------------------------------

as_column <- function(column) {
  if (!is.list(column)) return(replace(column, is.nan(column), NA))
  factor(column$codes + 1, seq_along(column$levels), column$levels)
}

as_table <- function(columns, rows) list2DF(lapply(columns, as_column), rows)

as_model <- function(given) {
  persons <- as_table(given$persons, given$n_persons)
  items <- as_table(given$items, length(given$item_ids))
  cell <- cbind(given$person, given$item) + 1
  score <- as.integer(replace(given$score, given$score < 0, NA))
  # Automatic row names would not tell which rows a method has dropped or moved.
  rows <- paste0("p", seq_len(given$n_persons))
  columns <- utils::tail(make.names(c(names(persons), given$item_ids), unique = TRUE), nrow(items))
  grid <- function(values, absent) {
    if (anyDuplicated(given$person * nrow(items) + given$item)) {
      stop("A person has several responses to one item. Use model$responses in place of data.")
    }
    replace(matrix(absent, length(rows), nrow(items), dimnames = list(rows, columns)), cell, values)
  }
  model <- list2env(lapply(given$about, as_column))
  model$items <- columns
  model$item_ids <- given$item_ids
  model$item_table <- items
  model$background <- as.character(given$background)
  model$formula <- if (!is.null(given$formula)) stats::as.formula(given$formula, globalenv())
  model$parameters <- if (!is.null(given$parameters)) as_table(given$parameters, nrow(items))
  delayedAssign("omitted", grid(given$score == -1, FALSE), assign.env = model)
  delayedAssign("not_reached", grid(given$score == -2, FALSE), assign.env = model)
  delayedAssign("responses", assign.env = model, list2DF(c(
    list(score = score), lapply(persons, `[`, cell[, 1]), lapply(items, `[`, cell[, 2]),
    lapply(given$responses, as_column)
  )))
  delayedAssign("data", assign.env = model, data.frame(
    persons[names(persons) != given$person_id], grid(score, NA_integer_),
    row.names = rows, check.names = FALSE
  ))
  model
}

# Results ----------------------------------------------------------------------------------------

# R's NA is a signalling NaN, of which numpy would warn.
numbers <- function(x) {
  values <- as.double(if (is.factor(x)) as.character(x) else x)
  replace(values, is.na(values), NaN)
}

plain <- function(frame) {
  lapply(frame, function(x) if (is.numeric(x) || is.logical(x)) numbers(x) else as.character(x))
}

# The row of `data` for each of a table's rows, from 0, or nothing if it has lost their names.
rows_of <- function(frame) {
  if (all(grepl("^p[0-9]+", rownames(frame)))) as.double(substring(rownames(frame), 2)) - 1
}

as_result <- function(found, model) {
  if (is.matrix(found)) found <- as.data.frame(found)
  if (is.numeric(found) && !is.null(names(found))) {
    found <- data.frame(parameter = names(found), estimate = as.double(found))
  }
  if (is.data.frame(found) && all(model$items %in% names(found))) {
    others <- found[setdiff(names(found), model$items)]
    scores <- unlist(lapply(found[model$items], numbers), use.names = FALSE)
    return(list(scores = scores, columns = plain(others), rows = rows_of(found)))
  }
  if (is.data.frame(found) && "estimate" %in% names(found)) found <- list(estimates = found)
  if (!holds_estimates(found)) {
    stop(
      "A method returns a data frame with all the columns model$items, or a list of such frames. ",
      "Estimates are a named vector, or a data frame with parameter, estimate and se. This is a ",
      class(found)[1], if (is.list(found)) paste0(" of ", toString(names(found), 60)), ".",
      call. = FALSE
    )
  }
  estimates <- found$estimates
  if (is.numeric(estimates)) estimates <- as_result(estimates, model)$estimates
  persons <- as.data.frame(found$persons)
  list(
    estimates = plain(estimates), persons = lapply(persons, numbers), rows = rows_of(persons),
    converged = as.double(isTRUE(all(found$converged, as.logical(estimates[["converged"]]))))
  )
}

holds_estimates <- function(found) {
  parts <- c("estimates", "persons", "converged")
  is.list(found) && !is.data.frame(found) && any(names(found) %in% parts[1:2]) &&
    all(names(found) %in% parts)
}

run <- function(script, name, given, options, seed) {
  activate(script)
  model <- as_model(given)
  own <- get(name, globalenv())
  seed_with(seed)
  found <- eval(as.call(c(quote(own), quote(model$data), quote(model), options)))
  if (inherits(found, "mids")) found <- mice::complete(found, "all")
  is_table <- function(x) is.data.frame(x) || is.matrix(x) || is.numeric(x) || holds_estimates(x)
  several <- is.list(found) && !is_table(found) && all(vapply(found, is_table, TRUE))
  unname(lapply(if (several) found else list(found), as_result, model))
}
