"""Remote logdirs, against servers on this machine."""

import shutil
import sys

import fsspec
import pytest
from files.servers import PASSWORD, closed_port, sftp_server, web_server
from fsspec.config import conf
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem
from support import LOGS, only, steady

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.capture import logs
from tb_plugin_graphtrace.capture.files import Files
from tb_plugin_graphtrace.logdir.opening import open_logdir

CASE = "keras2.15-mid-run"
PROFILE = "/fit/plugins/profile/2026_12_25_05_09_13/vm.xplane.pb"


@pytest.fixture(autouse=True)
def no_keys_of_the_user(monkeypatch):
    monkeypatch.setitem(conf, "sftp", {"allow_agent": False, "look_for_keys": False})


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(LOGS / CASE, tmp_path / "logs/fit")
    return tmp_path / "logs"


@pytest.fixture(scope="module")
def bucket():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        s3 = fsspec.filesystem("s3", endpoint_url=settings["AWS_ENDPOINT_URL"])
        s3.mkdir("logs")
        s3.put(str(LOGS / "keras2.15-mid-run"), "logs/fit", recursive=True)
        yield "s3://logs"
    server.stop()


@pytest.mark.parametrize("path", ["", "/fit/", "/fit/train", PROFILE])
def test_a_remote_log_gives_the_same_ops(bucket, path):
    assert graphtrace.load(bucket + path).ops() == steady("keras2.15-mid-run").ops()


def test_doctor_mends_a_remote_logdir(bucket, cli):
    assert cli("doctor", bucket).status == 1
    assert cli("doctor", bucket, "--fix").status == 0
    assert cli("doctor", bucket).status == 0


def test_a_remote_path_that_is_not_there(bucket, cli):
    done = cli("ops", f"{bucket}/absent")
    assert done.status == 2
    assert "s3://logs/absent: there is no such file" in done.err


def test_a_missing_driver_gets_its_install_line(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    done = cli("ops", "gs://bucket/logs")
    assert done.status == 2
    assert "pip install gcsfs" in done.err


@pytest.mark.parametrize("server", [web_server, sftp_server])
@pytest.mark.parametrize("path", ["", "/fit/train", PROFILE])
def test_over_http_and_sftp(folder, server, path):
    with server(folder) as (url, _):
        assert graphtrace.load(url + path).ops() == steady(CASE).ops()


@pytest.mark.parametrize("url", ["simplecache::{bucket}/fit", "zip://::{archive}", "zip://fit/train::{archive}"])
def test_chained_urls(bucket, folder, url):
    archive = shutil.make_archive(folder, "zip", folder)
    assert graphtrace.load(url.format(bucket=bucket, archive=archive)).ops() == steady(CASE).ops()


@pytest.mark.parametrize("path", ["", PROFILE])
def test_a_profile_is_downloaded_once(bucket, folder, path, monkeypatch, cli):
    sizes, call = [], S3FileSystem._call_s3

    async def counting(self, method, *arguments, **options):
        answer = await call(self, method, *arguments, **options)
        if method == "get_object" and options["Key"].endswith(".xplane.pb"):
            sizes.append(answer["ContentLength"])
        return answer

    monkeypatch.setattr(S3FileSystem, "_call_s3", counting)
    # The page is of one graph, and lists what the default report pairs: two joins.
    export = ["--graph", "train_function", "--to", "html", "-o", folder.parent / "page.html"]
    assert cli("export", bucket + path, *export).status == 0
    assert sum(sizes) == only(folder, "**/*.xplane.pb").stat().st_size
    with web_server(folder) as (url, sent):
        assert cli("export", url + path, *export).status == 0
    assert sent.count(PROFILE) == 1


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://127.0.0.1:{port}/logs", "Cannot connect"),
        (f"sftp://user:{PASSWORD}@127.0.0.1:{{port}}/logs", "Unable to connect"),
        ("zip://logs::{folder}/absent.zip", "No such file"),
        ("nowhere://logs", "Protocol not known"),
    ],
)
def test_a_url_that_cannot_be_reached(cli, tmp_path, url, words):
    with closed_port() as port:
        url = url.format(port=port, folder=tmp_path)
        done = cli("ops", url)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert done.err.startswith(f"graphtrace: {url.replace(f':{PASSWORD}', '')}: cannot be opened")
    assert words in done.err


def test_a_dropped_connection_is_made_again(folder):
    with sftp_server(folder) as (url, connections):
        logdir = open_logdir(url)
        connections[0].close()
        logdir.refresh()
        logdir.refresh()
        assert list(logdir.runs) == ["fit", "fit/train", "fit/validation"]


def test_workers_that_finish_together_get_a_profile_folder_each(tmp_path):
    staging, logdir = str(LOGS / "capture-format-2"), str(tmp_path / "logs")
    # Each chooses its name before any has written.
    names = [logs.profile_name(Files(), logdir, staging) for _ in range(3)]
    for name in names:
        logs.write_profile(Files(), logdir, staging, name)
    assert len(list(tmp_path.glob("logs/plugins/profile/*/*.xplane.pb"))) == 3


def test_capture_writes_to_a_server(bucket, tmp_path):
    staging = shutil.copytree(LOGS / "capture-format-2", tmp_path / "staging")
    with sftp_server(tmp_path) as (url, _):
        fsspec.filesystem("s3").mkdir("captured")
        for logdir in ("s3://captured/run", f"{url}/runs/first"):
            logs.write_events(Files(), logdir, only(staging, "*tfevents*"))
            name = logs.profile_name(Files(), logdir, str(staging))
            logs.write_profile(Files(), logdir, str(staging), name)
            assert graphtrace.load(logdir).ops() == steady("capture-format-2").ops()
