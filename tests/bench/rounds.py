"""One measurement, and how a ratio of several is shown."""

import shutil
import statistics
import sys


def measure(start_proxy, workload, seconds, tries=3):
    """CPU for each request, requests a second, p50 and p99."""
    with start_proxy() as proxy:
        try:
            done = workload(proxy, seconds)
        except ConnectionError as error:
            # Squid now and then closes a bumped connection. For weir that would be a fault.
            if proxy.keeps_every_record or tries == 1:
                raise
            print(f"Measured again, since {error}", file=sys.stderr)
            done = None
        spent, elapsed = proxy.counted()
    if done is None:
        return measure(start_proxy, workload, seconds, tries - 1)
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
