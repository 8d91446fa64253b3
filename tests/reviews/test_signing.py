import pytest
from reviewing import lines

from pytest_auditevals.goldset.columns import SIGNATURES

CASES = "case_id,text,expected_status,split\nA,a,issues found,dev\nB,b,issues found,\nC,c,verified,test\n"


@pytest.fixture
def signed(project, auditevals):
    project.write("gold/manifest.yaml", "provenance: signed_off\n")
    project.write("gold/eval_verification.csv", CASES)
    assert auditevals("sign", "gold", "--by", "Ann Lee", "--note", "QA").status == 0
    return project


def status(project, *args):
    return project.run(*args).result["provenance"]["goldset_status"]


@pytest.mark.parametrize("split", [(), ("--audit-split=dev",), ("--audit-split=test",)])
def test_a_signature_covers_every_split(signed, split):
    found = signed.run(*split).result["provenance"]
    assert (found["goldset_status"], found["signature"]["by"]) == ("signed off", "Ann Lee")
    assert found["goldset_hash"] in lines(signed.path / "gold" / SIGNATURES)[0]["hashes"].values()


def test_any_edit_undoes_it_and_saving_another_way_does_not(signed):
    header, *rows = CASES.replace(",", ";").splitlines()
    (signed.path / "gold/eval_verification.csv").write_bytes(
        "\r\n".join([header, *rows[::-1]]).encode("utf-16")
    )
    assert status(signed) == "signed off"
    signed.write("gold/eval_verification.csv", CASES.replace("B,b,issues found", "B,b,verified"))
    ran = signed.run("--audit-split=dev")
    assert ran.result["provenance"]["goldset_status"] == "unsigned"
    assert "unsigned" in ran.out


def test_the_record_only_grows(signed, auditevals):
    record = signed.path / "gold" / SIGNATURES
    assert "Already signed" in auditevals("sign", "gold", "--by", "Ann Lee", "--note", "QA").out
    record.write_bytes(record.read_bytes().rstrip())  # as some editors save it
    assert auditevals("sign", "gold", "--by", "Bo", "--json").json["new"]
    assert [line["by"] for line in lines(record)] == ["Ann Lee", "Bo"]


@pytest.mark.parametrize(("line", "message"), [("<<<<<<< HEAD", "damaged"), ('{"format": 2}', "Upgrade")])
def test_a_damaged_record_is_refused(signed, auditevals, line, message):
    signed.append(f"gold/{SIGNATURES}", line + "\n")
    done = auditevals("sign", "gold", "--by", "Bo")
    assert (done.status, f"{SIGNATURES}:2" in done.err, message in done.err) == (2, True, True)


def test_signing_names_the_drafts_that_it_leaves_out(project, auditevals):
    assert auditevals("add", "gold", project.write("five.md", "The text of five.")).status == 0
    assert "4 drafts" in auditevals("sign", "gold", "--by", "Ann").out


def test_nobody_and_a_broken_goldset_cannot_be_signed(project, auditevals):
    assert auditevals("sign", "gold", "--by", " ").status == 2
    project.append("gold/eval_verification.csv", "E,five,,verified,,,,,\n")
    assert auditevals("sign", "gold", "--by", "Ann").status == 2
    assert not (project.path / "gold" / SIGNATURES).exists()


def test_a_log_that_was_saved_as_utf_16_can_be_added_to(signed, auditevals):
    log = signed.path / "gold" / SIGNATURES
    log.write_bytes(log.read_text().encode("utf-16"))
    assert auditevals("sign", "gold", "--by", "Bo Li").status == 0
    assert [line["by"] for line in lines(log)] == ["Ann Lee", "Bo Li"]
