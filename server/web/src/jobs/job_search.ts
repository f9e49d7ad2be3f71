import { get } from "../api/client";
import type { JobPage } from "../api/types";

/**
 * A search looks at a bounded stretch of jobs in each request, so a page may come short. This goes
 * on until it has `wanted` jobs or there are no more.
 */
export async function fillPage(
  target: string,
  wanted: number,
  signal: AbortSignal,
): Promise<JobPage> {
  const url = new URL(target, location.origin);
  const page: JobPage = { jobs: [], next: null };
  do {
    url.searchParams.set("limit", String(wanted - page.jobs.length));
    // The gateway reads "+" as itself.
    const part = await get<JobPage>(url.pathname + url.search.replaceAll("+", "%20"), signal);
    page.jobs.push(...part.jobs);
    page.next = part.next;
    url.searchParams.set("before", part.next ?? "");
  } while (page.next !== null && page.jobs.length < wanted);
  return page;
}
