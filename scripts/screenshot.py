"""Makes the README's picture of a report, from simulated payments: python -m scripts.screenshot"""

import shutil
from pathlib import Path

import numpy as np

import evalgauge as eg
from tests.visual.browser import chromium

PICTURE = Path(__file__).parents[1] / "docs/images/report.png"


def fraud_report() -> eg.Report:
    random = np.random.default_rng(1)
    logits = random.normal(-3.2, 2.6, 4000)
    is_fraud = random.random(len(logits)) < 1 / (1 + np.exp(-logits))
    with eg.Client.local() as client:
        return client.evaluate(
            eg.Binary(positive="fraud", negative="ok", score_type="logit"),
            labels=np.where(is_fraud, "fraud", "ok"),
            scores=logits,
            curves=True,
            choose_threshold=eg.Costs(false_positive=1, false_negative=5),
        )


def main() -> None:
    with chromium(shutil.which("chromium")) as browser:
        page = browser.new_page()
        page.set_content(fraud_report().to_html(title="Fraud model on simulated payments"))
        bottom = page.locator("section:has(figure)").evaluate("curves => curves.getBoundingClientRect().bottom")
        page.screenshot(path=PICTURE, full_page=True, clip={"x": 20, "y": 0, "width": 1120, "height": bottom + 20})


if __name__ == "__main__":
    main()
