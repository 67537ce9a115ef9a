import json
import re

from browser.tab import Tab
from playwright.sync_api import expect

OP = "net/conv_b/convolution"


def test_the_exported_page_works_from_disk_with_no_request(page, open_run):
    served = open_run("cnn", steps="2:9")
    assert OP in {each.get("name") for each in json.loads(served.export("Perfetto").read_bytes())["traceEvents"]}
    served.row(OP).click()
    expect(served.inputs).to_have_count(2)
    what_if = served.details.get_by_role("region", name="What if")
    expect(what_if).to_contain_text("predicted")
    expect(served.details).to_contain_text("Gain")
    # The slider needs a server.
    details = served.details.inner_text().replace(what_if.inner_text(), "")
    exported = served.export("Page as HTML")

    offline, asked = page.context.new_page(), []
    offline.on("request", lambda request: asked.append(request.url))
    offline.goto(exported.as_uri())
    tab = Tab(offline, offline).ready()
    expect(tab.summary).to_contain_text("7 of 20 training steps (12–18)")  # The recipe records steps 10 to 29.
    tab.row(OP).click()
    expect(tab.details).to_have_text(details, use_inner_text=True)
    expect(tab.graph).to_contain_text("MaxPool2d")
    expect(tab.canvas).to_have_accessible_name(re.compile("1 slice selected, [1-9] arrows"))
    tab.summary.get_by_role("button", name=re.compile("^compute")).click()
    expect(tab.canvas).to_have_accessible_name(re.compile("spans lit"))
    tab.button("Critical path").click()
    expect(tab.table).to_contain_text("longest chain")
    for control in (*map(tab.picker, ("Run", "Trace", "Steps", "Compare with")), tab.button("Whole trace")):
        expect(control).to_be_disabled()

    offline.reload()
    expect(tab.selected_name).to_have_text(OP)
    assert {address for address in asked if not address.startswith("blob:")} == {exported.as_uri()}
