import gzip
import io
import stat
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from ninthcell.assessments.domain.banks import archives, files, read_bank
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import silent
from tests.banks.making import STATS, archive, by_id, folder, mars_files, picture


@pytest.mark.parametrize("kind", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize("name", ["../x.png", "a/../../x.png", "/x.png", "..\\x.png", "C:\\x.png"])
def test_an_archive_that_escapes_its_folder_is_refused(tmp_path, kind, name):
    with pytest.raises(InputError, match="leads out of its folder"):
        read_bank([archive(tmp_path / kind, mars_files() | {name: b"x"})])
    assert [path.name for path in tmp_path.iterdir()] == [kind]


def tar_with(path, kind, target):
    with tarfile.open(archive(path, mars_files()), "a") as made:
        link = tarfile.TarInfo("copy/6_M_ss1.png")
        link.type, link.linkname = kind, target
        made.addfile(link)
    return path


def test_links_are_refused_unless_they_are_copies_within_the_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as made:
        link = zipfile.ZipInfo("6_M_ss1.png")
        link.external_attr = stat.S_IFLNK << 16
        made.writestr(link, "../outside.png")
    for path in (
        tmp_path / "a.zip",
        tar_with(tmp_path / "b.tar", tarfile.SYMTYPE, "../outside.png"),
        tar_with(tmp_path / "c.tar", tarfile.LNKTYPE, "../outside.png"),
    ):
        with pytest.raises(InputError, match="is a link"):
            read_bank([path])
    assert len(read_bank([tar_with(tmp_path / "d.tar", tarfile.LNKTYPE, "6_M_ss1.png")]).items) == 4


@pytest.mark.parametrize("kind", ["a.zip", "a.tar.gz"])
def test_the_limits_hold_over_all_archives_together(tmp_path, monkeypatch, kind):
    halves = [archive(tmp_path / f"{n}{kind}", {"x": bytes(600_000), "y": b""}) for n in (1, 2)]
    monkeypatch.setattr(archives, "MAX_UNPACKED_MB", 1)
    assert len(files.gather(halves[:1], silent)) == 2
    with pytest.raises(InputError, match="expands past the limit of 1 MB"):
        files.gather(halves, silent)
    monkeypatch.setattr(archives, "MAX_FILES", 2)
    with pytest.raises(InputError, match="limit of 2 files"):
        files.gather(halves[:1], silent)


def test_a_member_past_the_limit_is_refused_by_its_header_alone(tmp_path):
    member = tarfile.TarInfo("x.png")
    member.size = 501_000_000
    (tmp_path / "a.tgz").write_bytes(gzip.compress(member.tobuf()))
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_bank([tmp_path / "a.tgz"])


def test_an_archive_past_the_limit_is_refused_before_any_of_it_is_held(tmp_path, monkeypatch):
    bomb = archive(tmp_path / "a.tgz", dict.fromkeys("abcdef", bytes(4_000_000)))
    monkeypatch.setattr(archives, "MAX_UNPACKED_MB", 20)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 20 MB"):
            read_bank([bomb])
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_huge_index_is_refused_unread(tmp_path, monkeypatch):
    crowd = archive(tmp_path / "a.zip", {f"{n:01000}": b"" for n in range(1100)})
    monkeypatch.setattr(archives, "MAX_FILE_MB", 0)
    with pytest.raises(InputError, match="lists more than the limit of 50,000 files"):
        read_bank([crowd])


@pytest.mark.parametrize("kind", ["a.zip", "a.tgz"])
def test_a_large_file_in_an_archive_matters_only_if_it_is_needed(tmp_path, kind):
    large = bytes(20_000_001)
    assert read_bank([archive(tmp_path / kind, mars_files() | {"manual.pdf": large})]).items
    with pytest.raises(InputError, match=r"6_M_ss1\.png is larger than the limit of 20 MB"):
        read_bank([archive(tmp_path / kind, mars_files() | {"6_M_ss1.png": large})])


def test_a_changed_byte_in_a_tar_gz_is_noticed(tmp_path):
    tar = archive(tmp_path / "a.tar", mars_files() | {"stats.csv": STATS}).read_bytes()
    (tmp_path / "a.tgz").write_bytes(
        gzip.compress(tar + bytes(50_000), 0).replace(b"-2.4", b"-7.4")
    )
    with pytest.raises(InputError, match="CRC check failed"):
        read_bank([tmp_path / "a.tgz"])


def test_a_tar_gz_that_a_browser_has_decompressed_is_read(tmp_path):
    tar = archive(tmp_path / "a.tar", mars_files())
    assert len(read_bank([tar.rename(tmp_path / "a.tar.gz")]).items) == 4


def test_a_tar_header_counts_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_MB", 1)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_bank([archive(tmp_path / "a.tgz", {"x" * 2_000_000: b""})])


@pytest.mark.parametrize("kind", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_cut_archive_is_refused(tmp_path, kind, kept):
    whole = archive(tmp_path / kind, mars_files()).read_bytes()
    (tmp_path / kind).write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match=f"{kind} cannot be unpacked"):
        read_bank([tmp_path / kind])


def saved(image, kind="PNG", **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def imported(tmp_path, data, name="6_M_ss1.png"):
    return by_id(read_bank([folder(tmp_path, mars_files() | {name: data})]))["6/md/1"]


def decoded(image):
    return Image.open(io.BytesIO(image.data))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"<html><script>alert(1)</script>", "is not a PNG"),
        (b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>', "is not a PNG"),
        (b"", "is not a PNG"),
        (picture("m")[:-80], "is damaged"),
        (picture("m", "JPEG")[:-200], "is damaged"),
        (picture("m", "AVIF")[:-50], "is damaged"),
        (picture("m", "WEBP")[:-50], "is damaged"),
        (picture("m", save_all=True, append_images=[Image.new("RGB", (96, 96))]), "has several"),
        (saved(Image.new("1", (7000, 7000))), "is larger than the limit of 40 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_whole_still_images_are_taken(tmp_path, data, cause):
    with pytest.raises(InputError, match=f"6_M_ss1.png {cause}"):
        imported(tmp_path, data)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="limit of 20 MB"):
        imported(tmp_path, picture("m") + bytes(20_000_000))


def test_words_inside_an_image_do_not_reach_the_participant(tmp_path):
    words = PngImagePlugin.PngInfo()
    words.add_text("Title", "the correct one")
    answer = imported(tmp_path, picture("a", pnginfo=words), "6_T1_ss1_md.png").options[0]
    assert b"correct" not in answer.data
    assert decoded(answer).tobytes() == Image.open(io.BytesIO(picture("a"))).tobytes()


def test_an_answer_in_another_format_does_not_stand_out(tmp_path):
    item = imported(tmp_path, picture("a", "JPEG"), "6_T1_ss1_md.png")
    assert {option.media_type for option in item.options} == {"image/png"}


def test_scans_are_turned_upright_scaled_down_and_keep_their_greys(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    photo = saved(Image.new("RGB", (2400, 1200)), "JPEG", exif=turned)
    assert decoded(imported(tmp_path, photo).matrix).size == (540, 1080)
    deep = saved(Image.fromarray(np.full((8, 8), 0x8000, np.uint16)), "TIFF")
    assert decoded(imported(tmp_path, deep).matrix).getpixel((0, 0)) == (128, 128, 128)
