"""Notebooks in kernels: what they are handed, what they share, and how they end."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import nbformat
import pandas as pd
import psutil
import pytest
from jupyter_client import AsyncKernelClient

import rocnb
from rocnb.errors import spelling
from rocnb.handover import Inputs
from rocnb.reading import table
from rocnb.reporting import execution
from rocnb.reporting.execution import running
from tests.support import ROOT

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def section(name, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    return SimpleNamespace(name=name, title=name.title(), cells=cells, effort=1)


def printed(executed):
    return ["".join(output.text for output in cell.outputs).strip() for cell in executed.cells]


@pytest.fixture
def reads(monkeypatch):
    """Note each time that a file is opened for its table."""
    opened, real = [], table.existing_file
    monkeypatch.setattr(table, "existing_file", lambda path: opened.append(path) or real(path))
    return opened


def test_notebooks_get_what_their_arguments_say_and_share_nothing(write, reads):
    inputs = Inputs({"data.csv": write("a,b\n1,2\n999,4\n")})
    inputs.call(rocnb.read_table, "data.csv", sheet=None)
    own = write("c,d\n1,2\n3,4\n", "own.csv")
    first = section(
        "first",
        "import rocnb; secret = 1; print(int(rocnb.read_table('data.csv').a.sum()))",
        "print(int(rocnb.read_table(path='data.csv', missing=999).a.sum()))",
        f"print(*rocnb.read_table({str(own)!r}))",
        "try: rocnb.read_table('data.csv', sheet=2)\nexcept rocnb.InputError: print('refused')",
        "print(rocnb.errors.spelled('by', 'sex'))",
    )
    second = section("second", "print('secret' in dir(), 'rocnb' in dir())")
    with spelling("command"), running([first, second], inputs, kernels=1):
        pass
    assert printed(first) == ["1000", "1", "c d", "refused", "--by sex"]
    assert printed(second) == ["False False"]
    assert len(reads) == 3  # plain, with a missing code, and refused


LARGE_CURVES = """
import numpy as np, rocnb
rng = np.random.default_rng(1)
ill, (x, age, time) = rng.random(5000) < 0.4, rng.random((3, 5000))
designs = [{}, {"adjust": age}, {"time": time, "horizon": 0.5}, {"time": time, "horizon": 0.6}]
curves = [rocnb.roc(ill, x, direction="auto", **design) for design in designs]
curves += [rocnb.roc(ill, x, direction="lower"), rocnb.roc(ill, x + ill / 2)]
"""
COUNTING_DRAWS = """
from unittest.mock import Mock
from rocnb.stats.core import bootstrap
if not isinstance(bootstrap._draw, Mock):
    bootstrap._draw = Mock(wraps=bootstrap._draw)
(draw := bootstrap._draw).reset_mock()
"""
QUESTIONS = [
    "curve.band(rng=1)",
    "curve.cutpoints(['product', 'youden'], rng=1)[['low', 'sd', 'corrected_sensitivity']]",
    "curve.grey_zone(rng=1).rule_in.corrected.rates",
]


def test_sections_resample_a_large_marker_once_and_get_what_they_would_alone():
    answers = [f"np.ravel([{question} for curve in curves]).tolist()" for question in QUESTIONS]
    sections = [
        section(
            "large", LARGE_CURVES + COUNTING_DRAWS, f"print({answer})", "print(draw.call_count)"
        )
        for answer in answers
    ]
    with running(sections, kernels=2):
        pass
    exec(LARGE_CURVES, alone := {})
    for executed, answer in zip(sections, answers, strict=True):
        assert json.loads(printed(executed)[1]) == pytest.approx(eval(answer, alone), abs=1e-12)
    assert sum(int(printed(executed)[2]) for executed in sections) == len(alone["curves"])


def test_shared_work_that_fails_leaves_no_section_waiting():
    source = """
import time
from rocnb.handover import once_per_report
try: once_per_report(lambda: time.sleep(1) or 1 / 0, "same")
except ZeroDivisionError: print("failed")"""
    sections = [section("first", source), section("second", source)]
    with running(sections, kernels=2):
        pass
    assert list(map(printed, sections)) == [["failed"], ["failed"]]


def test_only_a_file_argument_is_swapped_for_its_source():
    def loader(data, *, outcome=None, classes=None):
        return data, outcome, classes

    loader.__qualname__, loader.__module__ = "loader", "rocnb.handover"
    frame = pd.DataFrame({"a": [1]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rocnb.handover, "loader", loader, raising=False)
        inputs = Inputs({"status": frame, "db.fa": "/secret/db.fa"})
        data, outcome, classes = inputs.call(loader, "status", outcome="status", classes="db.fa")
    assert data.equals(frame) and (outcome, classes) == ("status", "/secret/db.fa")


@pytest.mark.parametrize(("source", "reason"), [("1 / 0", "ZeroDivision"), ("exit_", "exited")])
def test_a_failing_notebook_is_named(source, reason):
    sections = [section("fine", "1"), section("mine", source.replace("exit_", "raise SystemExit"))]
    with (
        pytest.raises(rocnb.ReportError, match=rf"\(mine\) failed: .*{reason}"),
        running(sections, kernels=1),
    ):
        pass


def test_a_slow_kernel_is_waited_for_with_a_word(monkeypatch, capsys):
    limits, real = [], AsyncKernelClient.wait_for_ready

    async def slowly(client, timeout):
        limits.append(timeout)
        await asyncio.sleep(0.5)
        await real(client, timeout)

    monkeypatch.setattr(AsyncKernelClient, "wait_for_ready", slowly)
    monkeypatch.setattr(execution, "_SECONDS_UNANNOUNCED", 0.1)
    with running([slow := section("slow", "print(1)")], kernels=1):
        pass
    assert printed(slow) == ["1"] and min(limits) >= 3600
    assert capsys.readouterr().err.count("Waiting for Python to start") == 1


LONG_CELL = """
import sys, types, nbformat
from rocnb import cli
from rocnb.reporting.execution import running

def endless(arguments):
    cell = nbformat.v4.new_code_cell("open('begun', 'w').close(); 10 ** 10 ** 10")
    with running([types.SimpleNamespace(name="a", title="A", cells=[cell], effort=1)]):
        pass

cli._lessons = endless
cli.main()
"""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start(tmp_path):
    """Start a command with a temporary folder of its own, which must be empty afterwards."""
    (temporary := tmp_path / "temporary").mkdir()
    started = []

    def start_command(*arguments):
        process = psutil.Popen(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)},
            stderr=subprocess.PIPE,
            preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (1, 2)],
        )
        started.append(process)
        return process

    yield start_command
    for process in started:
        if process.poll() is None:
            process.kill()
    assert list(temporary.iterdir()) == []


def stop(process, number):
    kernels = process.children(recursive=True)
    process.send_signal(number)
    assert process.wait(2) == 128 + number
    wait_for(lambda: all(map(is_gone, kernels)), 2)
    assert b"Traceback" not in process.communicate()[1]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_a_cell_that_cannot_be_interrupted(name, start, tmp_path):
    process = start("-c", LONG_CELL, "lessons")
    wait_for((tmp_path / "begun").exists)
    stop(process, getattr(signal, name))


@posix_only
@pytest.mark.parametrize("command", ["report", "batch", "reproduce", "rank"])
def test_ctrl_c_stops_a_command_and_no_data_reach_the_disk(command, start, write, tmp_path):
    write("name,ill,a\n" + "".join(f"Subject-Q{i},{i % 2},{i * 7 % 31}\n" for i in range(40)))
    write("{defaults: {data: data.csv, outcome: ill}, reports: [name: a, name: b]}", "study.yml")
    arguments = {
        "report": ["data.csv", "--outcome", "ill"],
        "batch": ["study.yml"],
        "rank": ["search_hits"],
    }
    process = start("-m", "rocnb", command, *arguments.get(command, []))
    wait_for(lambda: list(tmp_path.glob("temporary/*/profile_default")))
    kept = [path for path in tmp_path.glob("temporary/**/*") if path.is_file()]
    assert not any(b"Subject-Q" in path.read_bytes() for path in kept)
    stop(process, signal.SIGINT)
    assert not list(tmp_path.glob("reports/**/report.html"))


@posix_only
def test_ctrl_c_stops_a_summary_inside_compiled_code(start, tmp_path):
    script = (
        "import hashlib; from rocnb import cli\n"
        "def busy(_): open('begun', 'w').close(); hashlib.pbkdf2_hmac('sha1', b'', b'', 10**9)\n"
        "cli._summary = busy; cli.main()"
    )
    process = start("-c", script, "summary", "data.csv", "--outcome", "ill")
    wait_for((tmp_path / "begun").exists)
    stop(process, signal.SIGINT)


@posix_only
def test_kernels_follow_a_builder_that_is_killed_outright(start, tmp_path):
    process = start("-m", "rocnb", "lessons")
    wait_for(lambda: len(list(tmp_path.glob("temporary/*/profile_default"))) > 0)
    kernels = process.children()
    process.kill()
    wait_for(lambda: all(map(is_gone, kernels)), 20)
