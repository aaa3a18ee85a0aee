"""One measurement, and how a ratio of several is shown."""

import shutil
import statistics


def measure(start_proxy, workload, seconds):
    """CPU for each request, requests a second, p50 and p99."""
    with start_proxy() as proxy:
        done = workload(proxy, seconds)
        spent, elapsed = proxy.counted()
    wanted = done.count if proxy.keeps_every_record else done.count // 2
    assert proxy.records() >= wanted, f"{proxy.records()} records for {done.count}"
    shutil.rmtree(proxy.folder)
    return spent / done.count, done.count / elapsed, done.p50, done.p99


def with_spread(ratios):
    """Their median, and the range of the middle half."""
    ratios = list(ratios)
    low, median, high = statistics.quantiles(ratios * 2 if len(ratios) == 1 else ratios, n=4)
    digits = 2 if median < 10 else 0
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def in_words(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f} ms"
