"""Takes the picture of the console that the docs show: `python -m dev.console_picture FILE`."""

import sys
import tempfile
from pathlib import Path

from dev.chromium import chromium, sign_in
from dev.console_sample import sample_node


def main(picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, sample_node(Path(folder)) as sample, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 860}, locale="en-GB", color_scheme="light")
        sign_in(page, sample.url, sample.key, "playground")
        page.get_by_label("Hits").fill("4")
        page.get_by_label("Domain").get_by_text("billing").wait_for(state="attached")
        page.get_by_label("Query").fill("Why does checkout time out?")
        page.keyboard.press("Enter")
        page.get_by_role("region", name="Hits").wait_for()
        page.keyboard.press("Escape")
        page.screenshot(path=picture, animations="disabled")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
