// Written by scripts/generate. Change the Python, not this file.
export const PREFIX = "onward_dev_";
export const INVITATION_MS = 604800000;
export const SEED_BYTES = 16;
export const WORDS = 9;
export const FORMAT = 1;
export const BOX_PURPOSE = "devices/list";
export const MAX_ENDS = 1000;
