/** Everyone's rules in order, and changes to my own. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { same } from "../../core/text.ts";
import { Button, Dialog, Icon, tell } from "../../ui/controls.tsx";
import type { Rule } from "../core/events.ts";
import { present } from "../core/members.ts";
import { asMeant, asShown, flaws } from "../core/rule-edits.ts";
import { type Proposal, propose, saveRules } from "../owning.ts";
import type { Space } from "../space.ts";
import { Opener } from "./dialogs.tsx";
import { Form } from "./form.tsx";
import { Tag, Titled } from "./parts.tsx";
import { flawInWords, LetThrough, RuleForm, saveSeen } from "./rule-form.tsx";

function inWords(rule: Rule): string {
  const { effect, from, agent, deliverable, files } = asShown(rule);
  return [
    `From ${from || "anyone"}`,
    agent && `to ${agent}`,
    deliverable && `for the deliverable “${deliverable}”`,
    files.length && `naming ${effect === "allow" ? "only " : ""}${files.join(" or ")}`,
  ].filter(Boolean).join(", ");
}

export function Rules({ space }: { space: Space }) {
  const others = present(space.roster).filter((each) => each.rules.length && each !== space.me);
  return (
    <div class="stack column">
      <OwnRules space={space} />
      {others.map(({ name, rules }) => (
        <Titled key={name} title={`${name}'s rules`}>
          <ol class="items rules">
            {rules.map((rule, i) => (
              <li key={i}>
                <Wording rule={rule} number={i + 1} />
              </li>
            ))}
          </ol>
        </Titled>
      ))}
    </div>
  );
}

function Wording({ rule, number }: { rule: Rule; number: number }) {
  return (
    <p class="wording">
      <strong>{number}.</strong> <Tag value={rule.effect} />{" "}
      <span class="verbatim">{inWords(rule)}</span>
    </p>
  );
}

function OwnRules({ space }: { space: Space }) {
  const { rules } = space.me!;
  const [asked, setAsked] = useState<Proposal & { question: string; about?: Rule }>();
  const [last, setLast] = useState<Proposal & { focus?: string }>();
  const section = useRef<HTMLDivElement>(null);
  // Rows are known by their place, so the focus has to follow a rule that moves.
  useLayoutEffect(() => {
    if (!last?.focus) return;
    const find = (label: string) =>
      section.current!.querySelector<HTMLElement>(`[aria-label^="${label}"]:enabled`);
    (find(last.focus) ?? find("Undo"))?.focus();
  }, [last]);
  const saved = (change: Proposal, focus?: string) => {
    setAsked(undefined);
    setLast({ ...change, focus });
    tell("Saved");
  };
  const change = async (question: string, next: Rule[], focus: string) => {
    const proposal = propose(space, next);
    if (proposal.through.length) return setAsked({ ...proposal, question });
    await saveRules(space, proposal);
    saved(proposal, focus);
  };
  const move = (from: number, to: number) =>
    change(
      `Move rule ${from + 1} to place ${to + 1}?`,
      rules.toSpliced(from, 1).toSpliced(to, 0, rules[from]),
      `Move rule ${to + 1} ${to < from ? "up" : "down"}`,
    );
  const remove = (i: number) => {
    const proposal = propose(space, rules.toSpliced(i, 1));
    setAsked({ ...proposal, question: `Remove rule ${i + 1}?`, about: rules[i] });
  };
  const form = (old?: Rule) => (keptAs: string, close: () => void) => (
    <RuleForm
      space={space}
      old={old}
      keptAs={keptAs}
      saved={(made) => {
        close();
        saved(made, old && "Undo");
      }}
    />
  );
  const found = Map.groupBy(flaws(space.roster, rules), ({ number }) => number - 1);
  return (
    <div ref={section}>
      <Titled title="Your rules">
        <small>
          The first rule that fits a request decides whether your agents get it. With none, another
          owner's request waits for your approval.
        </small>
        <ol class="items rules">
          {rules.map((rule, i) => (
            <li key={i}>
              <Wording rule={rule} number={i + 1} />
              <div class="row">
                <Button
                  class="bare"
                  aria-label={`Move rule ${i + 1} up`}
                  disabled={i === 0}
                  action={() => move(i, i - 1)}
                >
                  ↑
                </Button>
                <Button
                  class="bare"
                  aria-label={`Move rule ${i + 1} down`}
                  disabled={i === rules.length - 1}
                  action={() => move(i, i + 1)}
                >
                  ↓
                </Button>
                <Opener
                  key={JSON.stringify(rule)}
                  space={space}
                  id={`rule ${JSON.stringify(rule)}`}
                  class="quiet"
                  label="Edit"
                  aria-label={`Edit rule ${i + 1}`}
                  title={`Edit rule ${i + 1}`}
                >
                  {form(rule)}
                </Opener>
                <Button class="bare" aria-label={`Remove rule ${i + 1}`} action={() => remove(i)}>
                  <Icon name="close" />
                </Button>
              </div>
              {found.get(i)?.map((flaw) => (
                <p key={flaw.kind} class="flaw">
                  {flawInWords(flaw)} {flaw.first
                    ? (
                      <Button
                        class="link more"
                        action={() => move(i, flaw.first - 1)}
                      >
                        Put it before rule {flaw.first}
                      </Button>
                    )
                    : (
                      <Button
                        class="link more"
                        action={() =>
                          change(`Change rule ${i + 1}?`, rules.with(i, asMeant(rule)), "Undo")}
                      >
                        Include its files
                      </Button>
                    )}
                </p>
              ))}
            </li>
          ))}
        </ol>
        <div class="row">
          <Opener space={space} id="rule" label="Add a rule" title="A rule for your agents">
            {form()}
          </Opener>
          {last && same(last.rules, rules) && !same(last.before, rules) && (
            <Button
              class="quiet"
              aria-label="Undo the last change"
              action={() => change("Undo the last change?", last.before, "Undo")}
            >
              Undo the last change
            </Button>
          )}
        </div>
      </Titled>
      {asked && (
        <Dialog title={asked.question} onClose={() => setAsked(undefined)}>
          <Form
            verb={asked.through.length ? "Save and let through" : "Remove it"}
            action={async () => {
              await saveSeen(
                space,
                asked,
                (fresh) => setAsked({ ...asked, through: fresh.through }),
              );
              saved(asked, "Undo");
            }}
          >
            {asked.about && (
              <Wording rule={asked.about} number={asked.before.indexOf(asked.about) + 1} />
            )}
            <LetThrough {...asked} />
          </Form>
        </Dialog>
      )}
    </div>
  );
}
