from playwright.sync_api import expect

OP = "net/conv_a/convolution"


def test_back_forward_and_a_page_reload_restore_the_view(page, open_run):
    tab = open_run("cnn")
    first = tab.selected_name.get_attribute("title")
    tab.row(OP).click()
    tab.picker("Steps").select_option("all")
    tab.button("Show in Graph (G)").click()
    page.wait_for_url(lambda url: "graphtrace.open=" in url)
    view = tab.view()
    assert view.items() >= {"run": "cnn", "steps": "all", "op": f"one_step_on_data:{OP}", "mode": "graph"}.items()
    assert view["trace"] == tab.picker("Trace").input_value()

    tab.picker("Run").select_option("tf1")
    expect(tab.rows.first).to_contain_text("MatMul")
    page.evaluate("history.back()")
    expect(tab.selected_name).to_have_attribute("title", OP)

    page.reload()
    expect(tab.selected_name).to_have_attribute("title", OP)
    expect(tab.picker("Steps")).to_have_value("all")
    expect(tab.graph.locator(".gn-track").first).to_be_attached()
    assert tab.view() == view

    page.evaluate("history.go(-3)")
    expect(tab.selected_name).to_have_attribute("title", first)
    expect(tab.picker("Steps")).to_have_value("steady")
    page.evaluate("history.forward()")
    expect(tab.selected_name).to_have_attribute("title", OP)


def test_a_stale_link_says_what_is_wrong_and_offers_a_way_out(open_run):
    tab = open_run("gone", hops="many", open="[")
    expect(tab.root.get_by_role("alert")).to_contain_text("gone")
    tab.button("Open the default view").click()
    expect(tab.table).to_be_visible()

    tab = open_run("cnn", steps="99")
    expect(tab.notices.get_by_role("alert").first).to_contain_text("99")
    tab.picker("Steps").select_option("steady")
    expect(tab.summary).to_contain_text("20 training steps")  # The recipe records steps 10 to 29.
    expect(tab.notices).to_have_count(0)
