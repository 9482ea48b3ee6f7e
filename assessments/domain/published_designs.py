"""The designs of Zorowitz, Chierchia, Blakemore and Daw (2023), as template/distractor/shape set."""

SHORT_FORMS = {
    "SF1": "55/pd/2 66/pd/1 30/pd/1 58/md/2 45/pd/3 29/pd/3 "
    "17/pd/2 24/pd/3 72/pd/2 64/pd/3 76/pd/3 35/pd/3",
    "SF2": "45/pd/1 30/pd/2 55/pd/3 29/pd/1 64/pd/1 35/pd/1 "
    "24/pd/1 17/pd/3 58/md/3 76/pd/1 72/pd/3 66/pd/2",
    "SF3": "45/pd/2 55/pd/1 30/pd/3 58/md/1 17/pd/1 72/pd/1 "
    "29/pd/2 76/pd/2 35/pd/2 64/pd/2 66/pd/3 24/pd/2",
}

LONG_FORMS = {
    "LF1": "55/pd/1 30/pd/3 64/pd/1 45/pd/3 35/pd/1 72/pd/1 27/pd/1 79/pd/3 "
    "29/pd/2 24/pd/3 42/pd/3 54/pd/1 17/pd/3 58/md/3 73/pd/2 36/pd/3 "
    "63/pd/3 75/pd/2 74/pd/3 76/pd/1 80/pd/2 66/pd/2 21/pd/1 78/pd/1",
    "LF2": "45/pd/1 30/pd/1 55/pd/3 58/md/2 42/pd/1 52/pd/2 29/pd/3 24/pd/1 "
    "17/pd/2 76/pd/2 75/pd/3 72/pd/2 35/pd/2 36/pd/1 64/pd/3 80/pd/1 "
    "74/pd/1 46/pd/2 59/pd/2 66/pd/3 63/pd/1 21/pd/3 78/pd/3 44/pd/2",
}

CALIBRATION_SETS = (
    "6 19 20 22 | 25 28 39 47 | 49 50 51 61 | 65 70 71 10 | 15 11 18 13 | 27 31 34 37 | "
    "56 58 62 69 | 77 16 17 12 | 23 40 42 53 | 60 72 73 79 | 80 14 26 52 | 59 63 67 74 | "
    "76 36 44 46 | 54 55 64 75 | 21 24 29 30 | 45 78 35 66"
)
