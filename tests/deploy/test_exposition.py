"""`promtool check metrics` on a live scrape that holds every family."""

import re
import subprocess
import time

import numpy as np

import evalgauge as eg
from evalgauge_service.exporter.families import FAMILIES
from scripts.generate_reference import DOCS
from tests.gauges.support import TASKS, rows_of
from tests.programs import require_program
from tests.servers import eventually

ODD = 'a"b\\c\nd 模型'


def test_promtool_accepts_every_family_and_the_reference_has_them(own_server):
    random, client = np.random.default_rng(0), own_server.client()
    for kind, task in TASKS.items():
        client.register(kind, task)
        client.set_reference(kind, **rows_of(kind, random, 2_000))
        client.record(kind, version=ODD, slices={ODD: [ODD] * 2_000}, **rows_of(kind, random, 2_000))
    client.register("late", eg.Binary(), default_label=0, default_after="1m", objectives="recall >= 0.5")
    client.record("late", ids=[1, 2], scores=[0.9, 0.1], times=time.time() - 300)
    client.record("late", ids=[1], labels=[1], times=time.time() - 280)
    client.register("wide", eg.Multiclass(classes=range(51)))

    def present():
        return set(re.findall(r"^# TYPE evalgauge_(\w+)", own_server.scrape(), re.MULTILINE))

    eventually(lambda: {"defaulted_rows", "omitted", "slice_ndcg", "slice_rmse"} <= present())
    eventually(lambda: len(own_server.samples("evalgauge_model_info")) == len(TASKS) + 2)
    assert FAMILIES.keys() - present() == set()
    for sample in own_server.samples():
        if family := FAMILIES.get(sample.name.removeprefix("evalgauge_")):
            assert tuple(sample.labels) == family.labels
    command = [require_program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=own_server.scrape().encode(), capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")
    reference = (DOCS / "gauges.md").read_text()
    assert [name for name in present() - FAMILIES.keys() if f"`evalgauge_{name}`" not in reference] == []
