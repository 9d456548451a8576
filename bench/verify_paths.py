#!/usr/bin/env python3
"""Checks that one transfer uses both of two routed paths, and arrives intact when either silently drops everything."""

import json
import sys
from pathlib import Path

from bed import BedUnavailable, unwind_on_signals
from routed_bed import open_routed_bed
from sharing import run_two_paths
from verify_lossy import SKIPPED


def main():
    unwind_on_signals()
    try:
        with open_routed_bed(paths=2) as bed:
            figures = json.loads(run_two_paths(bed, 0.7, Path(sys.argv[1]).resolve()))
    except BedUnavailable as reason:
        print(f"skipped: cannot set up the network namespaces: {reason}")
        return SKIPPED
    print(figures)
    # Probes alone would come to far less than 1%.
    return 0 if min(figures["lesser_share_0"], figures["lesser_share_1"]) > 1 else 1


if __name__ == "__main__":
    sys.exit(main())
