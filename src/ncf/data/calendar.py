"""Calendar times, which ncf holds as microseconds since 1970 in UTC."""

import numpy as np

DAY = 86_400_000_000
UNIX_SECONDS = (3e8, 4.2e9)  # from 1979 to 2103. Smaller numbers are more often counters
LAST_SECOND = 253_402_300_800  # of the year 9999
STRAY_SHARE, SILENT_DAYS = 0.02, 90
TRICKLE, TRICKLE_DAYS = 0.02, 3  # a share of a log's usual pace, and how long its end may be that slow


def unix_unit(numbers: np.ndarray) -> int | None:
    """How many make a second, if `numbers` are Unix times in one unit. A few may be placeholders."""
    low, high = _bulk(_sample(numbers))
    largest = max(-float(numbers.min()), float(numbers.max()))
    for per_second in (1, 10**3, 10**6, 10**9):
        if UNIX_SECONDS[0] * per_second <= low and high <= UNIX_SECONDS[1] * per_second:
            return per_second if largest <= LAST_SECOND * per_second else None
    return None


def from_unix(numbers: np.ndarray, per_second: int) -> np.ndarray:
    scaled = numbers // 1000 if per_second == 10**9 else numbers * (10**6 // per_second)
    return scaled.astype(np.int64, copy=False)


def usual_span(times: np.ndarray) -> tuple[int, int]:
    """The first time and the last, less a few that lie far out: typing errors, placeholders or pre-orders."""
    sample = _sample(times)
    low, high = map(int, _bulk(sample))
    earlier, later = _before_silence(low - times[times < low]), _before_silence(times[times > high] - high)

    # The slower of the whole log's pace and its latest, so that neither a rush nor a decline misleads.
    latest = sample[-1 - 2 * int(len(sample) * STRAY_SHARE)]
    pace = len(times) * min(1 / max(high - low, DAY), STRAY_SHARE / max(high - int(latest), DAY))
    end = later[np.argmax(np.arange(len(later)) - TRICKLE * pace * later)]
    return low - int(earlier[-1]), high + int(later[later <= end + TRICKLE_DAYS * DAY][-1])


def _before_silence(distances: np.ndarray) -> np.ndarray:
    """In order from zero, until the first long gap."""
    steps = np.sort(np.append(distances, 0))
    silences = np.flatnonzero(np.diff(steps) > SILENT_DAYS * DAY)
    return steps[: silences[0] + 1] if len(silences) else steps


def _sample(numbers: np.ndarray) -> np.ndarray:
    return np.sort(numbers[:: len(numbers) // 100_000 + 1])


def _bulk(sample: np.ndarray) -> tuple[np.number, np.number]:
    strays = int(len(sample) * STRAY_SHARE)
    return sample[strays], sample[-1 - strays]


def date_of(time: int) -> str:
    """The day, with the time of day where that is not midnight."""
    return str(np.datetime64(time, "us").astype("M8[s]" if time % DAY else "M8[D]")).replace("T", " ")
