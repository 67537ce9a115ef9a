import csv
import re

import pytest
from browser.tab import duration
from playwright.sync_api import expect
from support import DEMO_LOGS

import tb_plugin_graphtrace as graphtrace


def test_search_filter_sort_and_csv(open_run):
    report = graphtrace.load(DEMO_LOGS / "cnn")
    tab = open_run("cnn")
    grid, hits = tab.table.get_by_role("treegrid"), tab.root.locator(".search output")
    expect(grid).to_have_attribute("aria-rowcount", str(len(report.ops()) + 1))
    assert tab.rows.count() < 50
    grid.press("End")
    expect(tab.rows.last).to_have_attribute("aria-rowindex", str(len(report.ops()) + 1))

    tab.press("/")
    tab.page.keyboard.type("net/conv_a/Relu:_MklNativeFusedConv2D")
    expect(tab.row("net/conv_a/convolution")).to_be_visible()
    tab.search.fill("^net/conv_./convolution$")
    expect(hits).to_have_text("2 hits")
    tab.search.press("Enter")
    expect(tab.selected_name).to_have_attribute("title", "net/conv_b/convolution")
    tab.button("Name").click()
    expect(tab.rows.first).to_contain_text("conv_a")

    with tab.export("Table as CSV").open(newline="", encoding="utf-8") as file:
        written = {row["name"]: float(row["mean_us"]) for row in csv.DictReader(file)}
    expected = {each.name: each.mean_us for each in report.ops("^net/conv_./convolution$")}
    assert written == pytest.approx(expected, abs=0.01)

    tab.search.fill("")
    tab.picker("Status").select_option("fused")
    expect(tab.rows).to_have_count(sum(each.status == "fused" for each in report.ops()))


def test_scopes_types_and_layers_add_up_their_ops(open_run):
    ops = graphtrace.load(DEMO_LOGS / "cnn").ops()
    tab = open_run("cnn", table="scopes")
    tab.row("net").click()
    tab.row("conv_b").click()
    total = duration(sum(each.mean_us for each in ops if each.name.startswith("net/conv_b/")))
    expect(tab.selected_name).to_have_attribute("title", "net/conv_b")
    expect(tab.row("conv_b")).to_contain_text(total)
    expect(tab.details).to_contain_text(total)

    tab.button("Types").click()
    expect(tab.row("Conv2D")).to_contain_text(duration(sum(each.mean_us for each in ops if each.type == "Conv2D")))

    tab.button("Layers").click()
    expect(tab.rows.first).to_contain_text("net/conv_b")
    expect(tab.rows.first).to_contain_text(total)
    expect(tab.table.get_by_role("list", name="Op time by phase").get_by_role("listitem")).to_have_count(5)


def test_a_finding_leads_to_its_ops_and_the_critical_path_to_its_chain(open_run):
    tab = open_run("cnn")
    finding = tab.table.get_by_role("list", name="Findings").get_by_role("listitem").filter(has_text="conv_b").first
    link = finding.get_by_title("List and light these ops")
    count = int(link.inner_text().split()[0])
    link.click()
    expect(tab.table.get_by_role("treegrid")).to_have_attribute("aria-rowcount", str(count + 1))
    tab.button("Clear").click()

    tab.button("Critical path").click()
    expect(tab.table.get_by_role("list", name="The step's wall time")).to_contain_text("waiting for input")
    tab.rows.first.click()
    expect(tab.details).to_contain_text("it is on the critical path")
    tab.button("Ops").first.click()
    expect(tab.button("Slack")).to_be_visible()


def test_comparing_the_demo_runs_names_the_slow_down_first(open_run):
    tab = open_run("cnn_slow")
    tab.picker("Compare with").select_option("cnn")
    expect(tab.rows.first.get_by_title("slower")).to_have_text(re.compile(r"\+[\d.]+ ms"))
    expect(tab.rows.first).to_contain_text("conv_b")
    expect(tab.details).to_contain_text(": slower")
    tab.picker("Compare with").select_option("")
    expect(tab.button("Share")).to_be_visible()
