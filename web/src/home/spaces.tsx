/** The spaces that this browser has joined. What is in them loads with the board. */

import { relay } from "../client/relay.ts";
import { Icon } from "../ui/controls.tsx";
import { mySeats } from "../ui/keeping.tsx";
import { follow } from "../ui/router.ts";
import { visible } from "../ui/typed.tsx";

export function Spaces() {
  return (
    <section class="card stack tight" aria-label="Your spaces">
      <div class="row spread">
        <h2>Your spaces</h2>
        <a class="button quiet" href={`${relay.url}/s/new`} onClick={follow}>
          <Icon name="plus" />Create a space
        </a>
      </div>
      {!mySeats.value.length && (
        <p class="muted">None yet. To join one, paste its invitation above.</p>
      )}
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
