import type { RunInfo } from "../data/wire";
import { profileLinks } from "../host/profile";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { useResource } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { Message, Pending } from "../ui/Message";

/** Asked only when the menu opens: listing a profile's tools makes the Profile plugin read it. */
function Links({ profile, host, close }: { profile: string; host: string | null; close(): void }) {
  const links = useResource(() => profileLinks(profile, host), [profile, host]);
  if (!links.data.value) return <Pending of={links} />;
  if (links.data.value.length === 0) return <Message>The Profile plugin has no view of this profile.</Message>;
  return (
    <>
      {links.data.value.map(({ label, url }) => (
        <a key={label} class="menu-item" href={url} target="_blank" rel="noopener" onClick={close}>
          {label} <Icon name="external" />
        </a>
      ))}
    </>
  );
}

export function ProfileMenu({ report, run }: { report: ReportState; run: RunInfo }) {
  const { loader, source } = useStore();
  const { trace, host } = report.structure;
  const profile = run.traces.find(({ name }) => name === trace)?.profile_run;
  if (!profile || source.frozen || !loader.index.value?.has_profile_plugin) return null;
  const content = (close: () => void) =>
    loader.index.value?.from_logdir_spec ? (
      <Message>The Profile plugin lists no profile under --logdir_spec. Start TensorBoard with --logdir.</Message>
    ) : (
      <Links profile={profile} host={host} close={close} />
    );
  return <Menu label="Open in Profile">{content}</Menu>;
}
