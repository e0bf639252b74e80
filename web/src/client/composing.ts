/** An input method's unfinished word, which replacing the text around it would destroy. */

let composition = Promise.resolve();
let endComposition = () => {};

/** Waits until there is none. */
export const composed = () =>
  Promise.race([composition, new Promise((resolve) => setTimeout(resolve, 10_000))]);

addEventListener("compositionstart", () => {
  ({ promise: composition, resolve: endComposition } = Promise.withResolvers<void>());
});
addEventListener("compositionend", () => setTimeout(endComposition));
