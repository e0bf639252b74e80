// Written by scripts/generate. Change the Python, not this file.
export const STOP = 0;
export const CONSTRAINTS = 1;
export const REQUEST_OPENINGS = 2;
export const STOP_DETAIL = 3;
export const QUESTIONS_ANSWERED = 4;
export const REQUESTS = 5;
export const OPEN_WORK = 6;
export const CHANGED_FILES = 7;
export const WRITTEN = 8;
export const LONG_REQUESTS = 9;
export const CONCLUSIONS = 10;
export const MAP = 11;
export const FINDINGS = 12;
export const WHOLE_REQUESTS = 13;
export const BACKGROUND = 14;
export const REMAINDER = 15;
export const OLD_SUMMARIES = 16;
