"""The cache on disk saves reading a file again, and never changes an answer."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.frameworks.base import Scope
from tb_plugin_graphtrace.logdir import reports
from tb_plugin_graphtrace.logdir.cache import folder, packing
from tb_plugin_graphtrace.logdir.cache.disk import SIZE_VARIABLE

TESTS = Path(__file__).parents[1]
DEMO = TESTS.parent / "demo_logs"
EVERY_LOG = sorted(path for parent in (TESTS / "logs", DEMO) for path in parent.iterdir() if path.is_dir())
QUESTIONS = [["ops"], ["ops", "--format", "json"], *([each, "--format", "json"] for each in ("lines", "memory"))]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "graphtrace"


@pytest.fixture
def builds(monkeypatch):
    """The runs whose files were read."""
    read, build = [], reports._build

    def counted(logdir, choice):
        read.append(choice.run.name)
        return build(logdir, choice)

    monkeypatch.setattr(reports, "_build", counted)
    return read


@pytest.fixture
def logs(tmp_path):
    return Path(shutil.copytree(DEMO / "control_flow", tmp_path / "logs"))


def table(cli, logs, *options):
    return cli("ops", logs, "--format", "json", *options).json()


@pytest.mark.parametrize("log", EVERY_LOG, ids=lambda log: log.name)
def test_stored_answers_are_those_of_the_files(cli, cache, builds, log):
    first = [cli(command, log, *rest) for command, *rest in QUESTIONS[:2]]
    builds.clear()
    again = [cli(command, log, *rest) for command, *rest in QUESTIONS]
    if not first[1].status and not first[1].json()["problems"]:
        assert builds == []
    assert again == [*first, *(cli(command, log, *rest, "--no-cache") for command, *rest in QUESTIONS[2:])]


@pytest.mark.parametrize("run", ["cnn", "attention_xla"])
def test_a_stored_op_has_all_its_details(cache, builds, run):
    read, stored = graphtrace.load(DEMO / run), graphtrace.load(DEMO / run)
    assert len(builds) == 1
    assert [stored.explain(op.id) for op in read.ops()[::7]] == [read.explain(op.id) for op in read.ops()[::7]]


def test_what_was_slow_to_work_out_is_stored_too(cli, cache, logs, monkeypatch):
    first = cli("ops", logs)
    for slow in ("answers.findings.rule.replay", "answers.cost._work_of_ops", "answers.layers.choose_layers"):
        monkeypatch.setattr(f"tb_plugin_graphtrace.{slow}", None)
    assert cli("ops", logs) == first


@pytest.mark.parametrize("option", [["--steps", "1"], ["--batch-size", "7"], ["--own-package", "keras"]])
def test_other_options_get_their_own_answers(cli, cache, option):
    for command in ("ops", "findings"):
        ask = (command, TESTS / "logs" / "capture-format-3", "--format", "json")
        cli(*ask)
        assert cli(*ask, *option) == cli(*ask, *option, "--no-cache")


def test_a_replaced_file_is_read_again_even_with_its_old_size_and_date(cli, cache, logs):
    (profile,) = logs.rglob("*.xplane.pb")
    slowest, status = table(cli, logs)["ops"][0], profile.stat()
    spelled = f"{slowest['name'].rpartition('/')[2]}:".encode()
    profile.write_bytes(profile.read_bytes().replace(spelled, spelled.upper()))
    os.utime(profile, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert table(cli, logs)["ops"][0] != slowest


def test_new_scalars_do_not_make_it_read_again(cli, cache, builds, logs):
    from tensorboard.compat.proto.event_pb2 import Event

    from tb_plugin_graphtrace.formats.records import frame

    table(cli, logs)
    for events in logs.rglob("*tfevents*"):
        with events.open("ab") as stream:
            stream.write(
                frame(Event(step=9, summary={"value": [{"tag": "loss", "simple_value": 1}]}).SerializeToString())
            )
    table(cli, logs)
    assert len(builds) == 1


def test_another_version_of_ours_reads_again(cli, cache, builds, logs, monkeypatch):
    table(cli, logs)
    monkeypatch.setattr("tb_plugin_graphtrace.logdir.cache.keys._our_version", lambda: "another")
    table(cli, logs)
    assert len(builds) == 2


def flipped(share):
    def damage(data):
        at = int(share * (len(data) - 1))
        return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

    return damage


@pytest.mark.parametrize("damage", [*map(flipped, (0, 0.01, 0.5, 1)), lambda data: data[:-1], lambda data: b""])
def test_a_damaged_cache_changes_no_answer_and_mends_itself(cli, cache, builds, logs, damage):
    first = cli("ops", logs)
    for entry in cache.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert [cli("ops", logs), cli("ops", logs)] == [first, first]
    assert len(builds) == 2


def test_an_unwritable_cache_changes_no_answer(cli, cache, logs):
    cache.parent.write_text("a file, where a folder should be")
    assert cli("ops", logs) == cli("ops", logs, "--no-cache")


def test_it_can_be_turned_off(cli, cache, logs, monkeypatch):
    table(cli, logs, "--no-cache")
    assert SIZE_VARIABLE not in os.environ
    monkeypatch.setenv(SIZE_VARIABLE, "0")
    graphtrace.load(logs)
    assert not cache.exists()


def test_it_is_never_in_the_logdir(cli, logs, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(logs / "cache"))
    table(cli, logs)
    assert not (logs / "cache").exists()


def test_it_drops_what_was_used_longest_ago_and_only_its_own_files(tmp_path):
    place, foreign = folder.CacheFolder(tmp_path, 3500), tmp_path / "notes.txt"
    foreign.write_text("mine")
    for key in "abc":
        place.within(key).keep(lambda: bytes(1000))
    for entry in tmp_path.iterdir():
        os.utime(entry, ns=(0, entry.stat().st_mtime_ns - 10**10))
    place.within("a").keep(pytest.fail)
    place.within("c").keep(pytest.fail)
    place.within("d").keep(lambda: bytes(1000))
    place.within("too large").keep(lambda: bytes(4000))
    assert sum(entry.stat().st_size for entry in tmp_path.glob("*.entry")) <= 3500 and foreign.exists()
    assert [place.within(key).keep(lambda: None) is not None for key in "acdb"] == [True, True, True, False]


@pytest.mark.parametrize("name", ["os:system", "capture.logs:Path", "model.code:Callable", "model.code:is_nobodys"])
def test_an_entry_can_name_only_our_own_classes(name):
    with pytest.raises(packing.UnstorableError):
        packing.unpack(["object", name, [], []], [])


def test_long_lists_of_tuples_come_back_as_they_were():
    scopes = [Scope(("model", f"layer{at}")[: at % 3], "backward" if at % 2 else None) for at in range(1000)]
    lists = [scopes, [(at, (at,)) for at in range(1000)], [scopes[0]] * 1000, [*scopes, ("plain",)]]
    tree, buffers = packing.pack(lists)
    assert repr(packing.unpack(json.loads(json.dumps(tree)), buffers)) == repr(lists)


def test_several_processes_share_it(cache, logs):
    command = [sys.executable, "-c", "from tb_plugin_graphtrace.cli import main; main()", "ops", logs, "--format=json"]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(3)]
    answers = [json.loads(each.communicate()[0]) for each in started]
    assert answers == [json.loads(subprocess.check_output([*command, "--no-cache"]))] * 3
    assert {entry.suffix for entry in cache.iterdir()} == {".entry"}
