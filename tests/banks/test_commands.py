import hashlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from click.testing import CliRunner

from ninthcell.assessments.domain.bank_store import item_table
from ninthcell.assessments.domain.banks import fetch, fetch_mars, generate_bank, mars_sources
from ninthcell.assessments.models import Bank, Stimulus
from ninthcell.assessments.puzzles.leaks import hit_rates
from ninthcell.assessments.puzzles.solver import right_options
from ninthcell.cli.bank import command
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import to_items
from tests.banks.making import STATS, archive, folder, mars_files, practice_files

pytestmark = pytest.mark.django_db


def run(*arguments, **options):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False, **options)


def test_a_generated_bank_keeps_its_drawings_and_is_provisional():
    shown = run("generate", "--name", "own", "--seed", 4, "--templates", 5, "--minimal-difference")
    assert "provisional" in shown.stdout
    assert "without the matrix" in shown.stderr
    bank = Bank.objects.get(name="own")
    drawings = {s.digest: bytes(s.data).decode() for s in Stimulus.objects.all()}
    for item in bank.items.all():
        assert right_options(drawings[item.matrix], [drawings[o] for o in item.options]) == [
            item.key
        ]
    assert bank.items.filter(practice=True).count() == 3
    table = item_table(bank, bank.latest_parameters())
    assert (len(table), table["family"].nunique()) == (30, 5)
    assert to_items(table).provisional
    assert bank.latest_parameters().provisional
    slopes = 0.579 * table["n_elements"] + 0.514 * table["n_rules"]
    rest = table["beta"] - slopes - 1.105 * (table["distractor"] == "md")
    assert rest.tolist() == pytest.approx([-3.5442] * 30)


def test_by_default_no_generated_item_can_be_solved_from_its_options():
    draft, both = generate_bank(4, 200), generate_bank(4, 200, minimal_difference=True)
    rates = hit_rates(([o.data.decode() for o in item.options], item.key) for item in draft.items)
    assert rates == pytest.approx(dict.fromkeys(rates, 0.25), abs=0.05)
    assert draft.items == [item for item in both.items if "/md/" not in item.item_id]
    assert not draft.caveat


def test_a_bank_without_a_seed_is_new_and_says_how_to_draw_it_again():
    one, other = generate_bank(templates=2), generate_bank(templates=2)
    assert one.items != other.items
    assert generate_bank(int(one.credit.split()[-1].rstrip(".")), 2).items == one.items


@pytest.mark.parametrize("templates", [0, 5001])
def test_too_few_or_too_many_templates(templates):
    with pytest.raises(InputError, match="1 to 5,000 templates"):
        generate_bank(templates=templates)


def test_import_and_list_tell_of_licence_colours_and_parameters(tmp_path):
    assert "no banks" in run("list").stderr
    folder(tmp_path, mars_files(colour=(255, 0, 0)))
    for result in (run("import", tmp_path, "--name", "mars-ib"), run("list")):
        assert "non-commercial" in result.stdout
        assert "sum scores and no θ" in result.stdout
        assert "set 3" in result.stderr
    with pytest.raises(InputError, match="already exists"):
        run("import", tmp_path, "--name", "mars-ib")


def test_a_failed_import_stores_nothing(tmp_path):
    folder(tmp_path, mars_files() | {"60_T4_ss2_pd.png": b"cut short"})
    with pytest.raises(InputError, match="60_T4_ss2_pd"):
        run("import", tmp_path, "--name", "mars-ib")
    assert (Bank.objects.count(), Stimulus.objects.count()) == (0, 0)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        self.server.requests.append(self.path)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with stand-ins at the pinned paths, and pins to match."""
    paths = [tmp_path / file.commit / file.path for file in fetch.FILES]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    paths[0].write_text(STATS)
    archive(paths[1], practice_files())
    archive(paths[2], mars_files("is3/tf1/tf1_{}.jpeg", colour=(90, 20, 140)))
    pins = [
        pin._replace(blob_id=hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest())
        for pin, data in zip(fetch.FILES, (path.read_bytes() for path in paths), strict=True)
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as server:
        server.requests, server.images = [], paths[2]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(fetch, "ADDRESS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(fetch, "FILES", pins)
        monkeypatch.setattr(mars_sources, "SET_3", pins[2])
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_fetch_shows_the_terms_then_downloads_and_imports(mirror):
    assert "non-commercial" in run("fetch", "mars-ib", input="y\n").stderr
    bank = Bank.objects.get(name="mars-ib")
    assert (bank.colour_set, bank.caveat) == ("set 3 (published archive)", "")
    assert bank.items.count() == 5
    assert bank.latest_parameters().columns["beta"] == [-1.1, -2.4, 0.5]


def test_fetch_downloads_nothing_unless_the_terms_are_accepted(mirror):
    assert run("fetch", "mars-ib", input="n\n").exit_code == 1
    assert mirror.requests == []


def test_fetch_reports_its_progress(mirror):
    reports = []
    fetch_mars(lambda *report: reports.append(report))
    size = mirror.images.stat().st_size
    assert ("Downloading is3.tar.gz", size, size) in reports


def test_fetch_refuses_a_changed_or_absent_file(mirror):
    archive(mirror.images, mars_files())
    with pytest.raises(InputError, match=r"is3\.tar\.gz is not the published file"):
        run("fetch", "mars-ib", "--yes")
    mirror.images.unlink()
    with pytest.raises(InputError, match=r"is3\.tar\.gz could not be downloaded: HTTP Error 404"):
        run("fetch", "mars-ib", "--yes")
    assert not Bank.objects.exists()
