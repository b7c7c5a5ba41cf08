"""generate -> ampute -> [calibrate] -> analyse -> pool -> aggregate -> report"""

from pathlib import Path

ROOT = Path(workflow.basedir)


configfile: ROOT / "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/report.smk"


# Asking for the results too makes a fresh clone recompute them, although its reports exist.
rule all:
    default_target: True
    localrule: True
    input:
        REPRODUCTION_REPORT,
        OWN_REPORT,
        EXTENSION_REPORTS if config["studies"] else [],
        lambda _: [aggregated(name) for name in SELECTION.default],


rule extensions:
    localrule: True
    input:
        EXTENSION_REPORTS,
        lambda _: [aggregated(name) for name in EXTENSIONS],


onstart:
    start_run()


onsuccess:
    end_run()
