"""Where files go. Outputs appear whole or not at all, and never replace the user's own files."""

from passcast.storage.atomic import atomic_file, atomic_folder
from passcast.storage.cache import cache_folder, files_digest, package_digest
from passcast.storage.names import file_stems
from passcast.storage.ownership import check_output_folder, check_replaceable, output_folder
from passcast.storage.turns import read_settled, turn

__all__ = [
    "atomic_file",
    "atomic_folder",
    "cache_folder",
    "check_output_folder",
    "check_replaceable",
    "file_stems",
    "files_digest",
    "output_folder",
    "package_digest",
    "read_settled",
    "turn",
]
