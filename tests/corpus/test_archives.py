"""An archive gives what its folder gives, and a bomb is refused before it is parsed."""

import bz2
import gzip
import lzma
import os
import random
import shutil
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.readers.compression import open_bytes, zstd
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError

NAMES = ["legal/license_renewal.txt", "legal/LICENSE", "help/README.txt", "help/1", "café/1"]


def read(name):
    return [(each.id, each.text, each.label) for each in Source(str(name), ReadSettings())]


def make_folder(names):
    for name in names:
        Path("pile", name).parent.mkdir(parents=True, exist_ok=True)
        Path("pile", name).write_text(f"The text of {name}", "utf-8")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("place", [("pile", "."), (".", "pile")])
@pytest.mark.parametrize("names", [[*NAMES, "README"], ["license_renewal.md", "a.txt", "b.md"]])
def test_an_archive_gives_what_its_folder_gives(kind, place, names):
    make_folder(names)
    first = Path("pile", names[0])
    os.link(first, first.with_name("hard link"))
    first.with_name("soft link").symlink_to(first.name)
    assert len(read("pile")) >= 5
    assert read(shutil.make_archive("archive", kind, *place)) == read("pile")


def test_a_zip_from_another_system_has_the_same_names_and_links():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("cafXX\\1", "one")
        link = zipfile.ZipInfo("tea/2")
        link.external_attr = stat.S_IFLNK << 16
        archive.writestr(link, "../café/1")
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(b"cafXX", "café".encode()))
    assert [each[1:] for each in read("a.zip")] == [("one", "café"), ("one", "tea")]


@pytest.mark.parametrize("target", ["../../outside", "/help/1", "missing", "link", "../legal"])
def test_a_link_to_no_file_of_the_archive_is_refused(target):
    make_folder(NAMES)
    Path("outside").write_text("private")
    Path("pile/help/link").symlink_to(target)
    with pytest.raises(InputError, match='"help/link" links to none'):
        read(shutil.make_archive("archive", "tar", "pile"))


def test_links_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr("textgraph_tui.corpus.readers.limits._ALWAYS_UNPACKED", 200_000)
    make_folder(NAMES)
    Path("pile/help/1").write_text("word " * 30_000)
    os.link("pile/help/1", "pile/help/2")
    with pytest.raises(InputError, match="unpacks to"):
        read(shutil.make_archive("archive", "gztar", "pile"))


def test_a_tar_that_is_cut_or_damaged_between_members_is_refused():
    make_folder(NAMES)
    whole = Path(shutil.make_archive("archive", "tar", "pile")).read_bytes()
    with tarfile.open("archive.tar") as archive:
        starts = [each.offset for each in archive][1:]
    broken = [whole[: at + more] for at in starts for more in (0, 100)]
    broken += [whole[:at] + b"?" + whole[at + 1 :] for at in starts]
    for content in [*broken, whole + whole]:
        Path("broken.tar").write_bytes(content)
        with pytest.raises(InputError, match="cannot be unpacked"):
            read("broken.tar")


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd])
@pytest.mark.parametrize("harmless", [0, 400_000])
def test_a_bomb_is_refused_before_much_of_it_is_given_out(codec, harmless):
    start, megabyte = random.Random(0).randbytes(harmless), codec.compress(b"a" * 2**20)
    Path("bomb").write_bytes(codec.compress(start) + megabyte * 500)
    with open_bytes(Path("bomb")) as file, pytest.raises(InputError, match="unpacks to"):
        file.read(1_100_000 if harmless else 1)


def test_a_repetitive_file_within_the_limit_is_read_whole():
    content = b"a b c\n" * 1_000_000
    Path("a.zst").write_bytes(zstd.compress(content))
    with open_bytes(Path("a.zst")) as file:
        assert file.read() == content
