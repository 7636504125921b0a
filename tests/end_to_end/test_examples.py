import subprocess
import sys

import pytest

from tests import ROOT
from tests.support.nodes import environment


def output_of(example, folder):
    script = ROOT / "examples" / example
    done = subprocess.run([sys.executable, script], env=environment(), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_triage_finds_the_duplicate_on_a_later_connection(tmp_path):
    output = output_of("support_triage.py", tmp_path)
    assert all(part in output for part in ("4130: new", "4133: a duplicate of 4127", "4127 and 4133 are the same bug"))


def test_each_sitting_starts_where_the_last_stopped(tmp_path):
    second, third = output_of("coding_sittings.py", tmp_path).split("Third sitting")
    assert all(part in second for part in ("Convert the invoice totals", "Failed: invoices", "off floats"))
    assert all(part in third for part in ("Migrate the old rows", "Floats lose a cent", "Never change"))
    assert not any(part in third for part in ("Convert the invoice totals", "Failed", "off floats"))


def test_an_alert_recalls_only_its_own_rule_and_host(tmp_path):
    output = output_of("alert_analysis.py", tmp_path)
    assert ("2 times before" in output, output.count("nightly backup")) == (True, 2)
