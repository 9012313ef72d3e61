"""The numbers that all parts of the controller share, so that one idea has one value."""

# Estimates that follow a changing world forget over about this many steps.
MEMORY = 500
# A first guess counts as this many rows, and fewer rows than this prove nothing.
PRIOR_ROWS = 10
# So many usual errors make an outlier, and so many standard errors make a finding.
SIGMAS = 3.0
# A check or a search looks at this many rows or calls, since more would only cost time.
SAMPLE = 512
# The status speaks of this many of the latest steps.
RECENT = 1000
# Forecasts come in multiples of this many equally likely paths.
PATHS = 32
# Forecasts and plans reach at most this many steps ahead.
MAX_HORIZON = 1024

# Its multiples fall evenly between 0 and 1, in no order.
GOLDEN = (5**0.5 - 1) / 2
# A relative difference that rounding may cause, and what keeps a divisor from being 0.
ROUNDING, TINY = 1e-9, 1e-100
