"""Chromium, and fixtures for the tests that name this module in `pytest_plugins`."""

import contextlib
import os
import re
import shutil

import pytest
from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from support.desktop import start_dashboard
from support.waiting import eventually

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900
    --force-prefers-reduced-motion""".split()
# No name resolves, so neither the browser nor a page can reach beyond this machine.
FLAGS.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")

REDRAWN = (
    exceptions.StaleElementReferenceException,
    exceptions.ElementClickInterceptedException,
    exceptions.ElementNotInteractableException,
    exceptions.NoSuchElementException,
)
# What Chromium says of a refused request, or of a gateway that has stopped.
NETWORK_COMPLAINT = re.compile("Failed to load resource|WebSocket connection to")


def start_chromium(*flags):
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not driver:
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in [*FLAGS, *flags, *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    return webdriver.Chrome(service=Service(driver), options=options)


class Page:
    """The dashboard, as a user sees and works it. Every step waits for what it needs."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))

    def devtools(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def script(self, body, *arguments):
        return self.driver.execute_script(body, *arguments)

    def log_in(self, gpurun):
        command, address = start_dashboard(gpurun)
        self.driver.get(address)
        command.finish()
        return self.expect("Live", ".connection")

    def visit(self, place):
        self.script("location.hash = arguments[0]", f"#/{place}")
        return self

    def texts(self, selector):
        found = "[...document.querySelectorAll(arguments[0])]"
        texts = self.script(f"return {found}.map(e => e.innerText)", selector)
        return [" ".join(text.split()) for text in texts]

    def expect(self, pattern, within="main"):
        __tracebackhide__ = True
        with self._explaining(within):
            eventually(lambda: re.search(pattern, " ".join(self.texts(within))), repr(pattern))
        return self

    def expect_all(self, selector, texts):
        __tracebackhide__ = True
        with self._explaining(selector):
            eventually(lambda: self.texts(selector) == texts, f"{selector} to be {texts}")
        return self

    @contextlib.contextmanager
    def _explaining(self, selector):
        try:
            yield
        except pytest.fail.Exception as failure:
            pytest.fail(f"{failure}; found {self.texts(selector)} in {self.texts('body')}")

    def _work(self, how, selector, action):
        def worked():
            with contextlib.suppress(*REDRAWN):
                action(self.driver.find_element(how, selector))
                return True

        with self._explaining("button, a"):
            eventually(worked, f"{selector} to be there")
        return self

    def click(self, label, within=""):
        """The button or link with this text or label; `within` is an XPath."""
        named = f"[normalize-space()='{label}' or @aria-label='{label}']"
        path = f"{within}//*[self::a or self::button]{named}"
        return self._work(By.XPATH, path, lambda element: element.click())

    def type(self, selector, keys):
        return self._work(By.CSS_SELECTOR, selector, lambda element: element.send_keys(keys))

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        return self

    def drop(self, *paths):
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            self.devtools("Input.dispatchDragEvent", type=step, x=300, y=400, data=data)
        return self.expect(re.escape(paths[-1].name), "dialog")

    def downloaded(self, name):
        path = self.downloads / name
        eventually(lambda: path.exists() and not [*self.downloads.glob("*.crdownload")], name)
        return path.read_bytes()

    @contextlib.contextmanager
    def sized(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **metrics)
        try:
            yield
        finally:
            self.devtools("Emulation.clearDeviceMetricsOverride")

    def complaints(self):
        """Exceptions and breaches of the page's policy, since the last call."""
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        return [message for message in messages if not NETWORK_COMPLAINT.search(message)]


@pytest.fixture(scope="session")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium, gpurun, tmp_path):
    """Not logged in yet."""
    page = Page(chromium, tmp_path)
    yield page
    page.script("if (location.host) localStorage.clear()")
    chromium.get("about:blank")
    if complaints := page.complaints():
        pytest.fail("\n".join(complaints), pytrace=False)
