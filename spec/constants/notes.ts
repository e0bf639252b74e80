// Written by scripts/generate. Change the Python, not this file.
export const SECOND_FIELD = {"decisions": "rationale", "ruledOut": "reason"} as Record<string, string>;
export const CODE_LINES = 3;
export const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec";
export const REPLACED = ["tasks", "openQuestions", "summary"];
export const SHORTEST_SUMMARY = 12;
export const MAX_CHATTER = 1000;
export const HANDBACK_FORMAT = "handback-portable-v1";
export const PARTIAL = "Only some sections are shown.";
