# Print the CPU seconds of R's Boruta, at its defaults on one thread, on the CSV file that is named.
library(Boruta)
invisible(loadNamespace("ranger"))
invisible(Boruta(iris[-5], iris[[5]], maxRuns = 11, num.threads = 1))  # Warms R up.
table <- read.csv(commandArgs(trailingOnly = TRUE), header = FALSE)
x <- table[-1]
y <- factor(table[[1]])
set.seed(1)
time <- system.time(Boruta(x, y, num.threads = 1))
cat(time[["user.self"]] + time[["sys.self"]])
