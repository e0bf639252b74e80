/** The spaces that this browser has joined. What is in them loads with the board. */

import { relay } from "../client/relay.ts";
import { mySeats } from "../ui/keeping.tsx";
import { follow } from "../ui/router.ts";
import { visible } from "../ui/typed.tsx";

export function Spaces() {
  if (!mySeats.value.length) return null;
  return (
    <section class="card stack tight" aria-label="Your spaces">
      <div class="row spread">
        <h2>Your spaces</h2>
        <a class="button quiet" href={`${relay.url}/s`} onClick={follow}>Manage</a>
      </div>
      <ul class="items listing">
        {mySeats.value.map(({ id, name, person, removed }) => (
          <li key={id}>
            <div class="body">
              <a href={`${relay.url}/s/${id}`} onClick={follow} dir="auto">{visible(name)}</a>
              <small>{removed ? "You were removed" : `Joined as ${person}`}</small>
            </div>
          </li>
        ))}
      </ul>
    </section>
  );
}
