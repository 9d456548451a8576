"""Gives programs that count iterations the same running time as those that watch a clock."""

PILOT_BYTES = 16 << 20
PILOT_ITERATIONS = 2000
FEWEST_ITERATIONS = 10
ATTEMPTS = 3


def run_for(seconds, size, run_iterations):
    """Returns the sample of a `run_iterations(count)` that lasted about `seconds`."""
    sample = run_iterations(max(FEWEST_ITERATIONS, min(PILOT_ITERATIONS, PILOT_BYTES // max(size, 1))))
    for _ in range(ATTEMPTS):
        count = max(FEWEST_ITERATIONS, round(sample.ops_per_s * seconds))
        sample = run_iterations(count)
        # A cold pilot underestimates the rate, which makes the next run too short.
        if count / sample.ops_per_s >= seconds / 2:
            break
    return sample
