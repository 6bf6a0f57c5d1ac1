/** Throws an error whose message is for the reader. Its `status` is missing if berth did not answer. */
export async function ask(route, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  let reply, answer;
  try {
    reply = await fetch(`api/${route}?${new URLSearchParams(given)}`);
    answer = await reply.json();
  } catch {
    if (!reply || reply.ok) throw new Error("berth does not answer. Trying again…");
    answer = { error: `berth failed to answer (${reply.status}).` };
  }
  if (!reply.ok) throw Object.assign(new Error(answer.error), { status: reply.status });
  return answer;
}
