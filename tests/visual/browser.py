"""Headless Chromium, with no network."""

import contextlib
import os

from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
VIEWPORT = {"width": 1160, "height": 800}


@contextlib.contextmanager
def chromium(program, **options):
    """Gives a context to open pages in."""
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to start as root.
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS, chromium_sandbox=os.geteuid() != 0)
        yield browser.new_context(offline=True, viewport=VIEWPORT, **options)
        browser.close()
