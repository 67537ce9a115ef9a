"""Logdirs on S3, against a server on this machine."""

import sys

import fsspec
import pytest
from moto.server import ThreadedMotoServer
from support import LOGS, steady

import tb_plugin_graphtrace as graphtrace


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


@pytest.mark.parametrize("path", ["", "/fit/", "/fit/train", "/fit/plugins/profile/2026_12_25_05_09_13/vm.xplane.pb"])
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
