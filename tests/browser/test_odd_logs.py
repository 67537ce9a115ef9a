import csv
from xml.etree import ElementTree

from browser.tab import Tab
from builders import graph_def, write_run
from playwright.sync_api import expect
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event, TaggedRunMetadata

MARKUP = '<img_src=x"onerror=alert(1)>&amp;<b>'
NAME = f"</script>/{MARKUP}"
FORMULA = "=SUM(1,2)"
BROKEN = "events.out.tfevents.2.<i>"


def check_that_names_are_text(tab):
    expect(tab.selected_name).to_have_text(NAME)
    expect(tab.picker("Run")).to_have_value(MARKUP)
    expect(tab.graph).to_contain_text("<img_src")
    expect(tab.timeline).to_contain_text("<u>")
    expect(tab.notices).to_contain_text(BROKEN)
    expect(tab.root.locator("img_src, i, u, b b")).to_have_count(0)


def test_names_from_files_are_only_ever_text(page, open_run, logdir):
    metadata = RunMetadata()
    device = metadata.step_stats.dev_stats.add(device="<u>")
    device.node_stats.add(node_name=NAME, all_start_micros=10, op_end_rel_micros=70, all_end_rel_micros=70)
    step = Event(tagged_run_metadata=TaggedRunMetadata(tag="<s>", run_metadata=metadata.SerializeToString()))
    run = write_run(logdir / MARKUP, graph_def(f"{FORMULA} Placeholder", f"{NAME} Relu {FORMULA}"), events=[step])
    (run / BROKEN).write_bytes(b"not an event file, and long enough to tell")

    tab = open_run(MARKUP)
    check_that_names_are_text(tab)
    with tab.export("Table as CSV").open(newline="", encoding="utf-8") as file:
        assert f"'{FORMULA}" in [row["name"] for row in csv.DictReader(file)]
    assert "<img_src" in "".join(ElementTree.parse(tab.export("Graph as SVG")).getroot().itertext())
    page.goto(tab.export("Page as HTML").as_uri())
    check_that_names_are_text(Tab(page, page))
