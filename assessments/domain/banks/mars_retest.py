"""Two parallel 12-item MaRs-IB forms that share no template, as template/distractor/shape set.

The published short forms share all twelve, so a retest on them repeats every puzzle's logic.
These are as easy and as reliable as those, and run from the easiest item to the hardest. Made by:

    ninthcell assemble --items stats.csv --forms 2 --length 12 --templates disjoint \\
        --tolerance 0.05 --max-accuracy 0.64 --gap 0 --out retest
"""

RETEST_FORMS: dict[str, str] = {
    "RT1": (
        "71/pd/3 66/pd/1 58/md/1 17/pd/1 15/pd/2 35/pd/1 "
        "24/pd/1 29/pd/2 54/pd/1 63/pd/3 59/pd/2 78/pd/3"
    ),
    "RT2": (
        "55/pd/1 30/pd/1 64/pd/1 42/pd/1 45/pd/3 52/pd/2 "
        "72/pd/1 76/pd/2 75/pd/3 36/pd/1 74/pd/1 21/pd/3"
    ),
}
