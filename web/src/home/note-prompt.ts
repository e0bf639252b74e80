/** Makes any chatbot write a note whose headings the importer turns into fields. */
export default `Write a handoff note, so that another AI agent can continue this work without \
seeing our conversation. Reply with the note alone, as Markdown in one code block, in this shape. \
Leave out a heading that has nothing under it, and include no secrets.

# The objective, in one sentence

Where the work stands now, in a short paragraph.

## Constraints
- Every rule that I set, in my own words. Omit none.

## Decisions
- **<the decision>:** <why>

## What failed
- **<what was tried>:** <why it did not work>

## Next steps
- [x] A task that is done
- [ ] A task that remains

## Open questions
- What is still undecided
`;
