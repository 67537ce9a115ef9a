"""The configs of Keras models, as an event file or a saved model holds them."""

import re

from ..base import ModelFormat
from .saved import config_in_archive, config_in_hdf5, read_saved_config, starts_like_archive, starts_like_hdf5

ARCHIVE_FORMAT = ModelFormat(
    title="Keras model",
    named=re.compile(r"(?i).*\.keras"),
    starts_like=starts_like_archive,
    excerpt=config_in_archive,
    read=read_saved_config,
    has_ops=False,
)

HDF5_FORMAT = ModelFormat(
    title="Keras model",
    # No name is enough: data sets and bare weights have these endings too.
    named=re.compile(r"(?!)"),
    may_be_named=re.compile(r"(?i)(?!.*\.weights\.h5).*\.(h5|hdf5)"),
    starts_like=starts_like_hdf5,
    excerpt=config_in_hdf5,
    read=read_saved_config,
    has_ops=False,
)
