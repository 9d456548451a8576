"""One module for each program measured. A runner has a `name` and `run(bed, size, seconds)`, giving a `Sample`."""
