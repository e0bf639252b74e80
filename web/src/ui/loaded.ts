/**
 * Every screen that loads on demand imports this. The bundler makes a file for each set of screens
 * that share a module, and many small files compress badly: this keeps the first load in few.
 */

import "./app.tsx";
// Both Home and a handoff need these.
import "../core/hops.ts";
import "../core/replies.ts";
import "./agent-panel.tsx";
import "./labels.ts";
import "./patience.ts";
import "./sharing.tsx";
import "./typed.tsx";
