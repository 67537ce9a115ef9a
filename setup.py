from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="tb_plugin_graphtrace",
    version="0.1.0",
    description="A TensorBoard plugin that draws each op with its inputs beside its trace timings",
    long_description=(Path(__file__).parent / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.10",
    packages=find_packages(include=["tb_plugin_graphtrace*"]),
    package_data={"tb_plugin_graphtrace": ["py.typed", "static/*", "formats/*.json"]},
    install_requires=[
        "fsspec>=2023.1",
        "google-crc32c>=1.5",
        "numpy>=1.23",
        "protobuf>=4.21",
        "setuptools<80",  # TensorBoard 2.15 to 2.20 import pkg_resources, and cannot start without it.
        "tensorboard>=2.15",
        "werkzeug>=2",
    ],
    # As a plain requirement the Profile plugin would lift protobuf and break an installed TensorFlow 2.15.
    extras_require={"profile": ["tensorboard-plugin-profile"], "h5": ["h5py"], "dask": ["distributed"]},
    entry_points={
        "tensorboard_plugins": ["graphtrace = tb_plugin_graphtrace.plugin:GraphTraceLoader"],
        "console_scripts": ["graphtrace = tb_plugin_graphtrace.cli:main"],
    },
)
