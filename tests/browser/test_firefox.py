"""The main journey in a stock Firefox, which Playwright cannot drive."""

import json
import shutil
import socket
import subprocess

import pytest
from browser.tab import FRAME, link
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed.")


@pytest.fixture
def firefox(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # With no name resolved, it reaches only our own server.
    preferences = {"marionette.port": port, "network.dns.disabled": True, "network.connectivity-service.enabled": False}
    (tmp_path / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences.items()))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            client = Marionette("127.0.0.1", port=port)
            client.start_session(timeout=120)
            client.set_window_rect(width=1280, height=850)
            yield client
        finally:
            process.terminate()


def test_from_the_model_to_an_op_its_inputs_its_scope_and_a_comparison(firefox, url):
    wait = Wait(firefox, timeout=60, ignored_exceptions=(NoSuchElementException, StaleElementException))

    def find(selector, text="", exact=False):
        def having_text(_):
            found = firefox.find_elements(By.CSS_SELECTOR, selector)
            texts = ((each, each.get_property("textContent")) for each in found)
            return next((each for each, own in texts if (text == own if exact else text in own)), None)

        return wait.until(having_text, message=f"{selector} with {text!r}")

    def click(drawn):
        """Marionette's own click does not work on a group in SVG."""
        firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}).click(drawn).perform()

    firefox.navigate(link(url, run="cnn_slow"))
    firefox.switch_to_frame(find(FRAME))
    find(".full-name", "conv_b")
    click(find('[data-kind=layer][data-place="net/conv_a"]', " ms"))
    find(".full-name", "net/conv_a")
    find(".what-if output", "per iteration")

    find("#search").send_keys("net/conv_b/convolution:0", Keys.ENTER)
    find('[aria-label="Inputs"]', "pool_a/MaxPool2d")
    find(".graph-pane button", "Focus").click()
    click(find('[data-kind=op][data-place="net/pool_a/MaxPool2d"]'))
    find(".graph-pane button", "Show in Graph").click()
    find('[data-mode=graph][data-layout=done] [data-place="net/pool_a/MaxPool2d"][data-light~=selected]')
    assert "1 slice selected" in find(".tracks canvas").get_attribute("aria-label")

    find("#search").send_keys(Keys.ESCAPE)
    find('[aria-label="Compare with"] option', "cnn", exact=True).click()
    find('tbody tr:first-child [title="slower"]', " ms")
