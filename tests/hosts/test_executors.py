"""Hosts are read by real processes, or by a Dask cluster on loopback."""

import os
import socket
import subprocess
import sys
import time
import zipfile

import pytest
from builders import graph_def
from hosts.jobs import write_job

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.logdir.hosts import processes, summaries
from tb_plugin_graphtrace.logdir.hosts.jobs import Member
from tb_plugin_graphtrace.logdir.storage.local import File

# It is killed as it opens h1's trace, as the kernel would kill it for lack of memory.
DIES_ON_H1 = (
    "import os, sys; sys.addaudithook(lambda e, a: e == 'open' and 'h1.x' in str(a[0]) and os.kill(os.getpid(), 9)); "
)


@pytest.fixture
def job(tmp_path):
    write_job(tmp_path / "logs", [10_000, 10_000, 30_000])
    return tmp_path / "logs"


def test_a_script_with_no_main_guard_runs_once(job):
    (job.parent / "script.py").write_text(
        "import os, tb_plugin_graphtrace as graphtrace\n"
        "print('started')\n"
        "report = graphtrace.load('logs')\n"
        "os.chdir('logs')\n"
        "print(report.hosts().straggler)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=job.parent, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\nh2\n", "")


def test_a_process_that_dies_costs_only_its_host(job, monkeypatch):
    monkeypatch.setattr(processes, "_START", DIES_ON_H1 + processes._START)
    found = graphtrace.load(job).hosts(workers=1)
    assert [host.iteration_us for host in found.hosts] == [31_000, None, 31_000]
    assert found.hosts[1].problem == "The process that was reading it was killed, perhaps for lack of memory."


def test_what_a_call_prints_or_raises_and_stopping_one():
    executor = processes.Processes(1)
    assert executor.submit(print, "noise", flush=True).result() is None
    with pytest.raises(ValueError, match="invalid literal"):
        executor.submit(int, "x").result()
    pid = executor.submit(os.getpid).result()
    executor.submit(time.sleep, 3600)
    executor.shutdown(cancel_futures=True)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_every_worker_gets_the_model(job, cli):
    (job.parent / "model.pb").write_bytes(b"\x00\x01")
    assert "model.pb" in cli("hosts", job, "--workers=1", "--model", job.parent / "model.pb").err
    (job.parent / "model.pb").write_bytes(graph_def("product MatMul").SerializeToString())
    assert graphtrace.load(job, model=job.parent / "model.pb").hosts(workers=1).problems == []


def test_a_worker_opens_a_model_behind_a_url(job):
    with zipfile.ZipFile(job.parent / "models.zip", "w") as archive:
        archive.writestr("model.pb", graph_def("product MatMul").SerializeToString())
    found = graphtrace.load(job, model=f"zip://model.pb::{job.parent}/models.zip").hosts(workers=1)
    assert (found.straggler, found.problems) == ("h2", [])


@pytest.mark.parametrize(("megabytes", "count"), [(1, 16), (200, 7), (1000, 1), (9000, 1)])
def test_large_traces_are_read_fewer_at_a_time(monkeypatch, megabytes, count):
    monkeypatch.setattr(summaries, "usable_cores", lambda: 16)
    monkeypatch.setattr(summaries, "free_bytes", lambda: 32 * 10**9)
    member = Member("h", ".", "t", "h", (File(None, "h.xplane.pb", megabytes * 10**6, 0),), in_doubt=False)
    assert summaries.processes_for([member] * 64) == count


def test_a_dask_cluster_gives_the_same(job, cli):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        on_cluster = cli("hosts", job, "--format=json", "--scheduler", cluster.scheduler_address).json()
        assert cluster.scheduler.n_tasks == 3
    assert on_cluster == cli("hosts", job, "--format=json").json()
    assert on_cluster["straggler"] == "h2"


def test_a_scheduler_that_does_not_answer(job, cli, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(summaries, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = cli("hosts", job, "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert (done.status, "No Dask scheduler answers at" in done.err) == (2, True)


def test_without_dask(job, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install "tb_plugin_graphtrace[dask]"' in cli("hosts", job, "--scheduler=unused").err
