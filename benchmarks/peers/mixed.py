"""python mixed.py itemgaps|glmm FILE FORMULA: fit, and print the estimates, CPU time and memory."""

import json
import re
import sys
import time
from pathlib import Path

import pandas as pd

package, path, formula = sys.argv[1:]
frame = pd.read_csv(path, dtype=dict.fromkeys(["person", "item", "school"], "category"))
if package == "glmm":
    import glmm

    start = time.process_time()
    fixed = list(glmm.fit(frame, formula, "binomial", wald_se="hessian").beta)
else:
    import itemgaps

    itemgaps.fit(itemgaps.example(), "score ~ (1|student) + (1|item)", omitted=9, not_reached=6)
    start = time.process_time()
    fixed = itemgaps.fit(frame, formula).tidy()["estimate"].tolist()
seconds = time.process_time() - start
peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
print(json.dumps({"seconds": seconds, "fixed": fixed, "megabytes": int(peak[1]) / 1024}))
