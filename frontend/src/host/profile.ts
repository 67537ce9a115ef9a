/** Links into the Profile plugin, whose names for runs and tools vary by version, so we ask it for them. */

export interface ProfileLink {
  label: string;
  url: string;
}

const TOOLS = [
  { label: "Trace viewer", names: /^trace_viewer/ },
  { label: "Op table", names: /^(framework_op_stats|tensorflow_stats)/ },
  { label: "HLO op table", names: /^hlo_stats/ },
];

async function ask(route: string): Promise<string[]> {
  const response = await fetch(new URL(`../profile/${route}`, document.baseURI));
  if (!response.ok) throw new Error(`The Profile plugin answered ${response.status} ${response.statusText}.`);
  return response.json();
}

export async function profileLinks(profileRun: string, host: string | null): Promise<ProfileLink[]> {
  const runs = await ask("runs");
  const run = runs.find((name) => name.replace(/^\.\//, "") === profileRun.replace(/^\.\//, ""));
  if (run === undefined) {
    throw new Error(
      "The Profile plugin does not list this profile. It may not have seen it yet; Files names any known cause.",
    );
  }
  const tools = await ask(`run_tools?${new URLSearchParams({ run })}`);
  return TOOLS.flatMap(({ label, names }) => {
    const tool = tools.find((name) => names.test(name));
    if (!tool) return [];
    const search = new URLSearchParams({ run, tool, ...(host ? { host } : {}) });
    // The trace viewer of 2.24 can show several hosts, and reads only this.
    if (host && tool.startsWith("trace_viewer")) search.set("hosts", host);
    return [{ label, url: new URL(`../../../?${search}#profile`, document.baseURI).href }];
  });
}
