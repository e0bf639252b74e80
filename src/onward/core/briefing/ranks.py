"""What is worth most to the next agent. A lower rank is taken first.

Within a rank, a fraction below 1 puts newer before older.
"""

STOP = 0
CONSTRAINTS = 1
REQUEST_OPENINGS = 2
STOP_DETAIL = 3
QUESTIONS_ANSWERED = 4
REQUESTS = 5
OPEN_WORK = 6
CHANGED_FILES = 7
WRITTEN = 8
LONG_REQUESTS = 9
CONCLUSIONS = 10
MAP = 11
FINDINGS = 12
WHOLE_REQUESTS = 13
BACKGROUND = 14
REMAINDER = 15
OLD_SUMMARIES = 16


def newest_first(rank: int, index: int, count: int) -> float:
    return rank + (count - 1 - index) / (count + 1)
