// Stands between the page and `fetch`. Every request really goes to the relay, which acts on it;
// only its reply comes late, waits or never arrives.
(() => {
  if (window.testNetwork) return;
  const send = window.fetch.bind(window);
  const network = window.testNetwork = { delay: 0, bad: false, losing: [], holding: [], lost: [] };
  // The page may not repeat these, so the person would have to.
  const NOT_REPEATED = /^POST .*\/api\/(slots\/take|codes\/revoke)$/;
  const toBeRepeated = new Set();
  let count = 0;

  /** The first reply to each write and to every third read. A repeat gets through. */
  function losesByItself(call, body) {
    const request = `${call} ${body}`;
    if (toBeRepeated.delete(request) || NOT_REPEATED.test(call)) return false;
    if (call.startsWith("GET ") && count % 3) return false;
    toBeRepeated.add(request);
    return true;
  }

  function losesAsTold(call) {
    const rule = network.losing.find(({ pattern, times }) => times && RegExp(pattern).test(call));
    if (rule) rule.times--;
    return Boolean(rule);
  }

  window.fetch = async (url, options = {}) => {
    const { pathname, search } = new URL(url, location.href);
    const call = `${options.method ?? "GET"} ${pathname}${search}`;
    const response = await send(url, options);
    count++;
    const lost = losesAsTold(call) || (network.bad && losesByItself(call, options.body));
    // Uneven, so that replies overtake each other.
    const delay = network.delay + (network.bad ? [40, 250, 120, 10][count % 4] : 0);
    if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
    const hold = network.holding.find(({ pattern }) => RegExp(pattern).test(call));
    if (hold) await new Promise((resolve) => hold.waiting.push(resolve));
    options.signal?.throwIfAborted();
    if (!lost) return response;
    network.lost.push(call);
    throw new TypeError("Failed to fetch");
  };
})();
