"""Small images, tables and archives for the tests of importing."""

import io
import tarfile
import zipfile
from zlib import crc32

from PIL import Image

SAFE_ORANGE = (230, 159, 0)
STATS = (
    "item_id,item,n_elements,n_rules,distractor,shape_set,beta,alpha,gamma\n"
    "1,6,1,3,md,1,-1.1,1.2,0.25\n"
    "2,6,1,3,pd,1,-2.4,1.3,0.25\n"
    "3,60,3,3,pd,2,0.5,1.4,0.25\n"
)


def picture(name, kind="PNG", colour=SAFE_ORANGE, **options):
    """A different pattern of squares for every name."""
    bits = crc32(name.encode())
    image = Image.new("RGB", (96, 96), "white")
    for n in range(32):
        if bits >> n & 1:
            image.paste(colour, (n % 6 * 16, n // 6 * 16, n % 6 * 16 + 16, n // 6 * 16 + 16))
    saved = io.BytesIO()
    image.save(saved, kind, **options)
    return saved.getvalue()


def mars_names():
    names = ["6_M_ss1", "60_M_ss2", "1_M_ss3"]
    for clone in ("6_T{}_ss1_md", "6_T{}_ss1_pd", "60_T{}_ss2_pd", "1_T{}_ss3_md"):
        names += [clone.format(n) for n in (1, 2, 3, 4)]
    return names


def mars_files(naming="{}.png", **how):
    return {naming.format(name): picture(name, **how) for name in mars_names()}


def practice_files():
    return {f"practice/pt1_{n}.png": picture(n) for n in ("M1", "T1", "T2", "T3", "T4")}


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def archive(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as made:
            for name, content in files.items():
                made.writestr(name, content)
        return path
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as made:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(data)
            made.addfile(member, io.BytesIO(data))
    return path


def by_id(draft):
    return {item.item_id: item for item in draft.items}
