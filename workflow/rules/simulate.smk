"""The stages up to a study's tables. A job looks its settings up by the key in its path."""


rule generate:
    input:
        stage_inputs,
    output:
        multiext("results/{study}/generate/{key}/{first}-{last}", ".records", ".summary"),
    log:
        "logs/{study}/generate/{key}/{first}-{last}.log",
    params:
        spec=stage_spec,
    conda:
        COMPUTE_ENV
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    shell:
        JOB


use rule generate as ampute with:
    output:
        multiext("results/{study}/ampute/{key}/{first}-{last}", ".records", ".summary"),
    log:
        "logs/{study}/ampute/{key}/{first}-{last}.log",


use rule generate as calibrate with:
    output:
        "results/{study}/calibrate/{key}/{first}-{last}.records",
    log:
        "logs/{study}/calibrate/{key}/{first}-{last}.log",
    resources:
        mem_mb=growing(800),
        runtime=growing(20),


use rule calibrate as analyse with:
    output:
        "results/{study}/analyse/{key}/{first}-{last}.records",
    log:
        "logs/{study}/analyse/{key}/{first}-{last}.log",


use rule generate as pool with:
    output:
        "results/{study}/pool/{key}/{first}-{last}.records",
    log:
        "logs/{study}/pool/{key}/{first}-{last}.log",


use rule generate as aggregate with:
    output:
        directory("results/{study}/aggregate/{key}/{first}-{last}"),
    log:
        "logs/{study}/aggregate/{key}/{first}-{last}.log",
    resources:
        mem_mb=growing(800),
        runtime=growing(10),


# Removing the older stamps makes a return to earlier settings count as a change too.
rule stamp:
    localrule: True
    output:
        "results/.stamps/{name}/{key}",
    log:
        "logs/stamp/{name}/{key}.log",
    conda:
        COMPUTE_ENV
    shell:
        '(rm -f "$(dirname {output:q})"/* && touch {output:q}) 2> {log:q}'
