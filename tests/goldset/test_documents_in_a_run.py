"""Documents through pytest and `check`: who reads them, and what a model is sent."""

import base64
import json

import pytest
from gold_files import SCAN, pdf, words

from pytest_auditevals.files import extraction, reader
from pytest_auditevals.files.reading import Reading

SCANNED, PHOTO = pdf(SCAN, SCAN), b"\x89PNG\r\n\x1a\n and so on"
COMMENT = b"/Annots[<</Subtype/Text/Contents(Planted)>>]"
PRICES = {"input": 10, "output": 0}


def replace(project, name, content):
    folder = project.path / "gold/documents"
    next(folder.glob(f"{name.partition('.')[0]}.*")).unlink()
    (folder / name).write_bytes(content)


@pytest.fixture
def scans(project, standin):
    """Case A is on a scan, and B on a picture. `model` is sent files."""
    replace(project, "one.pdf", SCANNED)
    replace(project, "two.png", PHOTO)
    rows = "A,one;three,verified\nB,two,verified\nC,four,verified\n"
    project.write("gold/eval_verification.csv", f"case_id,document,expected_status\n{rows}")
    project.tests(
        '@pytest.mark.goldset("gold", system="model")\ndef test_it(trial):\n    trial.assert_status()\n'
    )

    def configure(provider="anthropic", **settings):
        systems = f"model: {standin.system(provider, send='file', prices=PRICES, **settings)}\n"
        project.write("cases/systems.yaml", systems + f"reader: {standin.system(provider)}\n")

    configure()
    return configure


def sent_files(call):
    """Each as a data URL."""
    found = []
    for block in call.blocks:
        if source := block.get("source"):
            found.append(f"data:{source['media_type']};base64,{source['data']}")
        elif address := block.get("file", block).get("file_data") or block.get("image_url"):
            found.append(address if isinstance(address, str) else address["url"])
    return found


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-chat"])
def test_a_scan_and_a_picture_go_as_they_are_and_unnamed(project, standin, scans, provider):
    scans(provider)
    assert project.run().status == 0
    by_files = {tuple(sent_files(call)): call for call in standin.calls}
    scan = f"data:application/pdf;base64,{base64.b64encode(SCANNED).decode()}"
    assert set(by_files) == {(scan,), (f"data:image/png;base64,{base64.b64encode(PHOTO).decode()}",), ()}
    assert "The text of three." in by_files[scan,].text
    assert not any(word in json.dumps(by_files[scan,].body) for word in ("one.pdf", "[picture]"))


def test_a_scan_is_refused_only_for_a_system_that_needs_its_text(project, standin, scans, auditevals, mode):
    ran = project.run("--audit-system=reader", *mode)
    assert (ran.status, standin.calls) == (4, [])
    assert "one.pdf: is a scan" in ran.out
    assert "two.png: is a picture" in ran.out
    statuses = [
        auditevals("check", "gold", *args).status for args in ([], ["--system=model"], ["--system=reader"])
    ]
    assert statuses == [0, 0, 2]


def test_a_file_counts_in_the_estimate_the_cache_and_the_export(project, standin, scans, auditevals):
    def tokens():
        return auditevals("check", "gold", "--system=model", "--json").json["estimates"][0]["input_tokens"]

    before = tokens()
    replace(project, "one.pdf", pdf(*[SCAN] * 12))
    assert 10 * 1500 < tokens() - before < 10 * 1700
    assert project.run("--audit-repeats=2").status == 0
    blocks = [block for call in standin.calls for block in call.blocks if block.get("type") == "document"]
    assert len(blocks) == 2
    marked = [call for call in standin.calls if sent_files(call)]
    assert all(any("cache_control" in block for block in call.blocks[2:]) for call in marked)
    assert auditevals("export", "latest", "-o", "e.json").status == 0
    exported = (project.path / "e.json").read_text()
    assert json.loads(exported)["system"]["send"] == "file"
    assert "base64" not in exported


def test_a_small_file_of_many_pages_is_held_to_the_cap(project, standin, scans):
    replace(project, "one.pdf", pdf(*[SCAN] * 100))  # $1.60 as pages, and $0.20 as bytes
    assert project.run("--audit-max-cost=1").status != 0
    assert not any(block.get("type") == "document" for call in standin.calls for block in call.blocks)


def test_another_scan_with_the_same_text_is_another_request_and_another_goldset(project, scans, auditevals):
    before = project.run("--audit-run-dir=first").result["provenance"]["goldset_hash"]
    assert project.run("--audit-replay=first").status == 0
    replace(project, "one.pdf", pdf(SCAN, SCAN + b" "))
    result = project.run("--audit-replay=first").result
    assert result["trials"]["error"] == 1
    assert result["provenance"]["goldset_hash"] != before


def test_two_scans_are_two_documents_and_recorded_answers_need_no_text(project, scans, auditevals):
    replace(project, "two.pdf", pdf(SCAN, SCAN + b" "))
    rows = "A,one,verified,dev\nB,two,verified,test\n"
    project.write("gold/eval_verification.csv", f"case_id,document,expected_status,split\n{rows}")
    assert auditevals("check", "gold", "--json").json["problems"] == []
    project.write("cases/systems.yaml", "model: {provider: recorded, file: answers.csv}")
    project.write("cases/answers.csv", "case_id,status\nA,verified\n")
    assert project.run().status == 0


def test_init_makes_a_row_for_each_kind_of_document(project, auditevals):
    names = ["a.csv", "b.eml", "c.html", "d.xlsx"]
    for name in names:
        project.write(f"file/{name}", "x")
    auditevals("init", "new", "--documents", "file")
    rows = (project.path / "new/goldsets/main/eval_verification.csv").read_text().splitlines()[1:]
    assert [row.split(",")[1] for row in rows] == names


def test_code_cannot_be_sent_files(project):
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "scripted:review", send: file}'
    )
    assert "takes only text" in project.run().out


def test_only_the_pytest_process_reads_documents_and_only_once(project, mode):
    for name in ("one", "two"):
        replace(project, f"{name}.pdf", pdf(words(name)))
    project.write(
        "conftest.py",
        """
        import pytest
        from pytest_auditevals.files import extraction

        def pytest_configure(config):
            def logged(jobs, real=extraction._extract_all):
                with open("read.log", "a") as log:
                    print("worker" if hasattr(config, "workerinput") else "pytest", len(jobs), file=log)
                return real(jobs)

            patch = pytest.MonkeyPatch()
            patch.setattr(extraction, "_extract_all", logged)
            config.add_cleanup(patch.undo)
        """,
    )
    first, second = project.run(*mode), project.run(*mode)
    assert (first.status, second.status) == (0, 0)
    assert (project.path / "read.log").read_text() == "pytest 2\n"
    assert ["Reading documents: 2 new" in ran.out for ran in (first, second)] == [True, False]


def test_a_lapsed_lock_signature_and_replay_say_that_reading_may_have_changed(
    project, auditevals, monkeypatch
):
    replace(project, "one.pdf", pdf(words("Text")))
    project.write(
        "gold/manifest.yaml",
        (project.path / "gold/manifest.yaml").read_text().replace("fixture", "signed_off"),
    )
    project.bars("metric: recall, at_least: 0.5", repeats=1)
    with monkeypatch.context() as earlier:
        earlier.setattr(extraction, "_readers", lambda: "earlier")
        earlier.setattr(reader, "read_document", lambda *args, **options: Reading("Txet", (0,)))
        assert auditevals("sign", "gold", "--by", "Someone").status == 0
        assert project.run("--audit-run-dir=first").status == 0
        assert auditevals("lock", "first").status == 0
    ran = project.run("--audit-gate")
    assert ran.status != 0
    assert "the cases' texts changed. A PDF" in " ".join(ran.summary["gate"]["reasons"])
    assert "read_anew" in [each["code"] for each in ran.result["provenance"]["caution_codes"]]
    for again in ("--audit-replay=first", "--audit-resume=first"):
        assert "after an upgrade" in " ".join(project.run(again).out.split())


def test_check_prints_the_text_that_a_system_is_shown(project, standin, auditevals):
    replace(
        project,
        "one.pdf",
        pdf(
            words("Caf\\351"),
            extra=COMMENT,
            font=b"/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding",
        ),
    )
    assert auditevals("check", "--text", "gold/documents/one.pdf").out == "Café\n"
    assert any("one.pdf (1)" in note for note in auditevals("check", "gold", "--json").json["notes"])
    project.append("gold/manifest.yaml", "comments: true\n")
    shown = auditevals("check", "gold", "--text", "one").out
    assert shown == "Café\n[comment: Planted]\n"
    project.write("cases/systems.yaml", f"scripted: {standin.system()}\n")
    project.run("-k", "A")
    assert any(f"<document>\n{shown}</document>" in call.text for call in standin.calls)
    replace(project, "one.pdf", SCANNED)
    assert auditevals("check", "--text", "gold/documents/one.pdf").status == 2


@pytest.mark.parametrize("model", ["model: gpt-4o", "model: own, context_window: 100000"])
def test_check_names_a_document_that_will_not_fit(project, auditevals, model):
    project.write("cases/systems.yaml", f"small: {{provider: openai, {model}}}\n")
    assert auditevals("check", "gold", "--system=small").status == 0
    replace(project, "two.md", b"Each payment is signed. " * 25_000)
    checked = auditevals("check", "gold", "--system=small", "--json")
    assert (checked.status, [each.partition(":")[0] for each in checked.json["problems"]]) == (
        1,
        ["two will not fit small"],
    )
