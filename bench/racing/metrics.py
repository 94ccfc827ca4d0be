"""What the race measures beyond the harness's own figures."""

from harness.figures import Metric

MESSAGE_TIME = Metric("seconds_per_message", "rate", "s")
POST_TIME = Metric("seconds_per_post", "rate", "s")
LATENCY_MEDIAN = Metric("latency_median_seconds", "ten processors, median", "s")
LATENCY_99 = Metric("latency_p99_seconds", "ten processors, 99th percentile", "s")
RESPONSE_MEDIAN = Metric("response_median_seconds", "request to response, median", "s")
RESPONSE_99 = Metric("response_p99_seconds", "request to response, 99th percentile", "s")
IDLE_RESIDENT = Metric("idle_resident_bytes", "idle resident memory", "MB")
IDLE_ANONYMOUS = Metric("idle_anonymous_bytes", "idle anonymous memory", "MB")
PARKING = Metric("parking_seconds", "parking", "s")
RELEASING = Metric("releasing_seconds", "releasing", "s")

# What a processor adds to a whole process.
FLOWFILES = Metric("flowfiles", "flowfiles")
EACH_TIME = Metric("seconds_per_flowfile", "time for each", "s")
EACH_CPU = Metric("cpu_seconds_per_flowfile", "CPU for each", "s")
LARGE_TIME = Metric("large_flowfile_seconds", "time for a large one", "s")
LARGE_CPU = Metric("large_flowfile_cpu_seconds", "CPU for it", "s")


def rounded(value: float) -> str:
    """To three digits, or to a whole number if that has more."""
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def show(metric: Metric, value: float) -> str:
    """In a unit that suits the value, since the sides lie orders of magnitude apart."""
    if metric == POST_TIME:
        return f"{1 / value:,.0f} posts/s"
    if metric == MESSAGE_TIME:
        return f"{1 / value:,.0f} messages/s"
    if not metric.unit:
        return f"{value:,.0f}"
    if metric.unit == "MB":
        return f"{rounded(value / 1e6)} MB"
    factor, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{rounded(value * factor)} {unit}"
