import shutil

from browser.server import copy_logs, tensorboard
from playwright.sync_api import expect
from support import DEMO_LOGS, only

OP = "net/conv_a/convolution"


def test_the_reload_button_finds_a_first_run_a_new_profile_and_a_growing_file(page, visit, tmp_path):
    with tensorboard("--logdir", tmp_path) as url:
        tab = visit(url)
        expect(tab.root.get_by_role("heading", name="No graph or profile to show yet")).to_be_visible()
        expect(tab.root.locator("main")).to_contain_text("GraphTraceCallback")

        copy_logs(tmp_path, DEMO_LOGS / "cnn")
        tab.reload_data()
        tab.row(OP).click()
        expect(tab.selected_name).to_have_text(OP)
        view = tab.view()

        profiles = tmp_path / "cnn" / "plugins" / "profile"
        shutil.copytree(only(profiles, "*"), profiles / "2099_01_01_00_00_00", copy_function=shutil.copy)
        events = only(DEMO_LOGS / "tf1", "events.*")
        (growing := tmp_path / "growing" / events.name).parent.mkdir()
        growing.write_bytes(events.read_bytes()[: events.stat().st_size * 3 // 4])
        tab.reload_data()
        expect(tab.notices).to_contain_text("A new trace has arrived: 2099_01_01_00_00_00")
        expect(tab.picker("Run").locator("option")).to_have_text(["cnn", "growing"])
        expect(tab.selected_name).to_have_text(OP)
        assert tab.view() == view
        tab.button("Open it").click()
        expect(tab.picker("Trace")).to_have_value("2099_01_01_00_00_00")
        expect(tab.ready().selected_name).to_have_text(OP)

        tab.picker("Run").select_option("growing")
        tab.select("logits/MatMul")
        bars = tab.summary.get_by_role("slider")
        last_step = bars.get_attribute("aria-valuemax")
        growing.write_bytes(events.read_bytes())
        tab.reload_data()
        expect(bars).not_to_have_attribute("aria-valuemax", last_step)
        expect(tab.selected_name).to_have_text("logits/MatMul")

        asked = []
        page.on("request", lambda request: asked.append(request.url))
        for _ in range(2):
            with page.expect_response("**/internal/run?*"):
                tab.reload_data()
        assert not [address for address in asked if "internal/structure" in address]
