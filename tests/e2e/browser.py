"""Drives a report in headless Chromium, which can reach no host."""

import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from support import run_pt2c


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in [
            "--headless=new",
            "--no-sandbox",  # Chromium's own needs privileges that containers lack.
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--window-size=1400,1000",
        ]:
            options.add_argument(flag)
        # Given a path, Selenium downloads no driver.
        path = shutil.which("chromedriver")
        assert path, "run scripts/install-packages test"
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(path))

    def open(self, archive: Path, *flags: object) -> None:
        done = run_pt2c("report", archive, "-o", "report.html", *flags)
        assert done.returncode == 0, done.stderr
        self.driver.get(Path("report.html").absolute().as_uri())

    def find(self, selector: str):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector: str) -> str:
        return self.find(selector).text

    def each(self, selector: str, expression: str = "e.textContent") -> list:
        """A JavaScript expression's value for each element `e`."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return self.driver.execute_script(script, selector)

    def labels(self, selector: str = ".item") -> list[str]:
        return self.each(selector, "e.getAttribute('aria-label')")

    def click(self, selector: str, text: str = "") -> None:
        found = self.driver.find_elements(By.CSS_SELECTOR, selector)
        next(element for element in found if text in element.get_attribute("textContent")).click()

    def press(self, *keys: str) -> None:
        self.driver.switch_to.active_element.send_keys(*keys)

    def set_scheme(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def complaints(self) -> list[str]:
        """What the console has got since the last call, such as exceptions and blocked loads."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
