/** The board's styles come with its script, so they are no part of the first load. */

import text from "../../style/spaces.css" with { type: "text" };

const sheet = new CSSStyleSheet();
sheet.replaceSync(text);
document.adoptedStyleSheets.push(sheet);
