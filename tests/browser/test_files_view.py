import re

from playwright.sync_api import expect


def test_files_lists_records_gives_a_tags_values_and_opens_a_graph(open_run):
    tab = open_run("keras3.6-first-batch/train")
    tab.button("Files").click()
    expect(tab.root.get_by_role("list", name="Diagnoses")).to_contain_text("No profile data was found")
    expect(tab.root.get_by_role("table", name="Traces")).to_contain_text("xplane.pb")
    tab.button("epoch_loss").click()
    values = tab.root.get_by_role("table", name="Values").locator("tbody tr")
    # The two values of epoch_loss in the raw event file, rounded.
    expect(values).to_have_text([re.compile(r"^0.*2\.401608$"), re.compile(r"^1.*2\.210183$")])

    tab.root.get_by_role("table", name="Graphs").get_by_role("button", name="Pack", exact=True).click()
    expect(tab.picker("Graph")).to_have_value("Pack")


def test_a_model_file_pairs_with_a_profile(open_run):
    tab = open_run("tf2.22-saved-model")
    read = tab.inputs.nth(1)
    expect(read).to_contain_text("dense/MatMul/ReadVariableOp")
    read.get_by_role("button").click()
    expect(tab.details.get_by_role("heading", level=2)).to_have_text("ReadVariableOp")
    tab.picker("Model file").select_option("tf2.22-saved-model/frozen.pbtxt")
    tab.row("dense/MatMul/ReadVariableOp").click()
    # Freezing turned the variable into a constant, and its read into an Identity.
    expect(tab.details.get_by_role("heading", level=2)).to_have_text("Identity")
