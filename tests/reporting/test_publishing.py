import json

import pytest

import rocnb
from rocnb.reporting.publishing import MANIFEST, digest, publish

FIRST = {"report.html": b"1", "tables/a.csv": b"a", "tables/b.csv": b"b"}


def test_a_rerun_removes_its_stale_files_but_not_edited_ones(tmp_path):
    publish(FIRST, tmp_path, "report")
    (tmp_path / "tables/b.csv").write_text("edited")
    publish({"report.html": b"2"}, tmp_path, "report")
    assert [path.name for path in (tmp_path / "tables").iterdir()] == ["b.csv"]
    assert (tmp_path / "report.html").read_text() == "2"


@pytest.mark.parametrize("written_before", [False, True])
def test_a_users_file_in_the_way_stops_everything(tmp_path, written_before):
    publish(
        FIRST if written_before else {"report.html": b"1", "tables/a.csv": b"a"}, tmp_path, "report"
    )
    (tmp_path / "tables/b.csv").write_text("mine")
    with pytest.raises(rocnb.InputError, match=r"b\.csv"):
        publish(FIRST | {"report.html": b"2"}, tmp_path, "report")
    assert [(tmp_path / name).read_text() for name in FIRST] == ["1", "a", "mine"]


def test_nothing_outside_the_folder_is_touched(tmp_path):
    (out := tmp_path / "out").mkdir()
    (elsewhere := tmp_path / "kept.txt").write_bytes(b"x")
    (out / MANIFEST).write_text(
        json.dumps({"files": dict.fromkeys(["../kept.txt", str(elsewhere)], (digest(b"x"),))})
    )
    publish({"report.html": b"1"}, out, "report")
    (out / "tables").symlink_to(tmp_path)
    with pytest.raises(rocnb.InputError, match="in the way"):
        publish(FIRST, out, "report")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept.txt", "out"]
